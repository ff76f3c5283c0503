#include "ops/checks.h"

#include <ATen/TensorSubclassLikeUtils.h>

#include <algorithm>
#include <limits>

#include "ops/dtypes.h"
#include "ops/overlap.h"
#include "ops/sizes.h"

namespace divv3 {
namespace {

std::string dtype_name(at::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

void check_tensor(const char* name, const char* argument, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.defined(), name, ": ", argument, " must be a tensor, but is None");
  TORCH_CHECK(tensor.layout() == at::kStrided, name, ": ", argument,
              " must be a strided tensor, but has layout ", tensor.layout());
  TORCH_CHECK(tensor.dim() <= kMaxRank, name, ": ", argument, " has rank ", tensor.dim(),
              ", but at most ", kMaxRank, " is supported");
}

void check_self(const Operation& operation, const at::Tensor& self) {
  check_tensor(operation.name, "self", self);
  const at::ScalarType dtype = self.scalar_type();
  TORCH_CHECK(is_supported(dtype), operation.name, ": self has dtype ", dtype_name(dtype),
              ", which is not supported");
  if (c10::isComplexType(dtype)) {
    TORCH_CHECK(operation.arithmetic != Arithmetic::Greater, operation.name, ": self has dtype ",
                dtype_name(dtype), ", which has no order");
    TORCH_CHECK(operation.arithmetic == Arithmetic::Real, operation.name,
                ": mode must be 0 (real) for dtype ", dtype_name(dtype), ", but is ",
                static_cast<int>(operation.arithmetic));
  }
}

at::ScalarType result_dtype(const Operation& operation, const at::Tensor& self) {
  return operation.arithmetic == Arithmetic::Greater ? at::kBool : self.scalar_type();
}

bool is_host_scalar(const at::Tensor& tensor) { return tensor.dim() == 0 && tensor.is_cpu(); }

at::Device common_device(const char* name, const at::Tensor& self, const at::Tensor& other) {
  if (is_host_scalar(self)) return other.device();
  TORCH_CHECK(self.device() == other.device() || is_host_scalar(other), name,
              ": self is on device ", self.device(), ", but other is on ", other.device());
  return self.device();
}

c10::SymDimVector broadcast_shape(const char* name, c10::SymIntArrayRef self,
                                  c10::SymIntArrayRef other) {
  const auto longer = self.size() >= other.size() ? self : other;
  const auto shorter = self.size() >= other.size() ? other : self;
  c10::SymDimVector shape(longer.begin(), longer.end());
  c10::SymInt* size = shape.end() - shorter.size();
  for (const c10::SymInt& own : shorter) {
    if (known_equal(*size, 1)) {
      *size = own;
    } else {
      TORCH_CHECK(known_equal(own, 1) || expect_equal(*size, own), name, ": self of shape ", self,
                  " and other of shape ", other, " do not broadcast");
    }
    ++size;
  }
  return shape;
}

struct IntegerRange {
  int64_t lowest;
  uint64_t highest;

  explicit IntegerRange(at::ScalarType dtype) {
    const bool is_signed = c10::isSignedType(dtype);
    highest =
        std::numeric_limits<uint64_t>::max() >> (64 - 8 * c10::elementSize(dtype) + is_signed);
    lowest = is_signed ? -static_cast<int64_t>(highest) - 1 : 0;
  }
  static bool is_negative(const at::Scalar& number) { return number.toDouble() < 0; }
  bool is_below(const at::Scalar& number) const {
    return is_negative(number) && number.toLong() < lowest;
  }
  bool is_above(const at::Scalar& number) const {
    return !is_negative(number) && number.toUInt64() > highest;
  }
};

std::string number_text(const at::Scalar& number) {
  if (number.isSymbolic()) return "symbolic";
  if (number.isComplex()) return c10::str(number.toComplexDouble());
  if (number.isFloatingPoint()) return c10::str("the float ", number.toDouble());
  return IntegerRange::is_negative(number) ? c10::str(number.toLong())
                                           : c10::str(number.toUInt64());
}

void check_integer_number(Call& call) {
  const char* name = call.operation.name;
  const at::ScalarType dtype = call.self.scalar_type();
  TORCH_CHECK(call.number.isIntegral(true), name, ": other must be an integer for dtype ",
              dtype_name(dtype), ", but is ", number_text(call.number));
  if (call.number.isSymbolic()) return;  // checked when the program runs
  if (call.operation.arithmetic == Arithmetic::Greater) {
    const IntegerRange range(dtype);
    call.always_true = range.is_below(call.number);
    if (call.always_true || range.is_above(call.number)) call.number = range.highest;
    return;
  }
  check_number_fits(name, "other", call.number, dtype);
  if (call.number.toDouble() == 0) refuse_zero_divisor(name);
}

bool is_empty(const at::Tensor& tensor) { return known_equal(tensor.sym_numel(), 0); }

bool has_result_shape(const Call& call, const at::Tensor& tensor) {
  const auto sizes = tensor.sym_sizes();
  return std::equal(sizes.begin(), sizes.end(), call.shape.begin(), call.shape.end(), expect_equal);
}

void check_destination(const Call& call, const char* argument, const at::Tensor& target,
                       bool resizable) {
  const char* name = call.operation.name;
  TORCH_CHECK(target.device() == call.device, name, ": ", argument, " is on device ",
              target.device(), ", but the result is on ", call.device);
  if (resizable && is_empty(target)) return;
  TORCH_CHECK(has_result_shape(call, target), name, ": ", argument, " has shape ",
              target.sym_sizes(), ", but the result has shape ", c10::SymIntArrayRef(call.shape));
  TORCH_CHECK(!overlaps_itself(target), name, ": ", argument, " of shape ", target.sym_sizes(),
              " and strides ", target.sym_strides(), " has elements that overlap in memory");
  TORCH_CHECK(!overlaps_partly(target, call.self), name, ": ", argument,
              " partly overlaps self in memory; clone one of them");
  TORCH_CHECK(!call.other || !overlaps_partly(target, *call.other), name, ": ", argument,
              " partly overlaps other in memory; clone one of them");
}

// Positive when `tensor` steps further along result dimension `first` than along `second`,
// negative for the reverse, and zero when it is broadcast along either.
int compare_dimensions(const at::Tensor& tensor, int64_t rank, int64_t first, int64_t second) {
  const int64_t missing = rank - tensor.dim();
  if (first < missing || second < missing) return 0;
  const auto sizes = tensor.sym_sizes(), strides = tensor.sym_strides();
  for (const int64_t dim : {first - missing, second - missing}) {
    if (known_equal(sizes[dim], 1) || known_equal(strides[dim], 0)) return 0;
  }
  const c10::SymInt &one = strides[first - missing], &two = strides[second - missing];
  return known_less(two, one) - known_less(one, two);
}

}  // namespace

bool is_supported(at::ScalarType dtype) {
#define DIVV3_CASE(name) case at::ScalarType::name:
  switch (dtype) {
    DIVV3_DTYPES(DIVV3_CASE) return true;
    default: return false;
  }
#undef DIVV3_CASE
}

Call check_call(Operation operation, const at::Tensor& self, const at::Tensor& other) {
  check_self(operation, self);
  check_tensor(operation.name, "other", other);
  TORCH_CHECK(other.scalar_type() == self.scalar_type(), operation.name, ": self has dtype ",
              dtype_name(self.scalar_type()), ", but other has ", dtype_name(other.scalar_type()),
              "; convert one of them");
  return {operation,
          self,
          &other,
          {},
          false,
          broadcast_shape(operation.name, self.sym_sizes(), other.sym_sizes()),
          result_dtype(operation, self),
          common_device(operation.name, self, other)};
}

Call check_call(Operation operation, const at::Tensor& self, const at::Scalar& other) {
  check_self(operation, self);
  Call call{operation,
            self,
            nullptr,
            other,
            false,
            c10::SymDimVector(self.sym_sizes()),
            result_dtype(operation, self),
            self.device()};
  if (c10::isIntegralType(self.scalar_type(), false)) {
    check_integer_number(call);
  } else {
    TORCH_CHECK(self.is_complex() || !other.isComplex(), operation.name,
                ": other must be real for dtype ", dtype_name(self.scalar_type()), ", but is ",
                number_text(other));
  }
  return call;
}

void check_out(const Call& call, const at::Tensor& out) {
  const char* name = call.operation.name;
  TORCH_CHECK(out.scalar_type() == call.dtype, name, ": out must have dtype ",
              dtype_name(call.dtype), ", but has ", dtype_name(out.scalar_type()));
  TORCH_CHECK(out.layout() == at::kStrided, name, ": out must be a strided tensor, but has layout ",
              out.layout());
  check_destination(call, "out", out, true);
  if (is_empty(out) && !has_result_shape(call, out)) {
    // Once it has grown, it could cover or move an input's elements.
    TORCH_CHECK(
        !shares_storage(out, call.self) && !(call.other && shares_storage(out, *call.other)), name,
        ": out of shape ", out.sym_sizes(),
        " cannot be resized, because it shares memory with an input");
  }
}

void check_in_place(const Call& call) { check_destination(call, "self", call.self, false); }

void resize_out(const Call& call, const at::Tensor& out) {
  if (!is_empty(out) || has_result_shape(call, out)) return;
  out.resize__symint(call.shape);
  // Tracing cannot restride an input in place.
  if (!at::isTensorSubclassLike(out)) out.as_strided__symint(call.shape, result_strides(call));
}

c10::SymDimVector result_strides(const Call& call) {
  const auto rank = static_cast<int64_t>(call.shape.size());
  // An insertion sort, innermost dimension first, that steps over pairs no input can order.
  c10::DimVector order;
  for (int64_t dim = rank - 1; dim >= 0; --dim) {
    order.push_back(dim);
    size_t position = order.size() - 1;
    for (size_t earlier = position; earlier-- > 0;) {
      int comparison = compare_dimensions(call.self, rank, order[earlier], dim);
      if (comparison == 0 && call.other) {
        comparison = compare_dimensions(*call.other, rank, order[earlier], dim);
      }
      if (comparison < 0) break;
      if (comparison > 0) {
        std::swap(order[earlier], order[position]);
        position = earlier;
      }
    }
  }
  c10::SymDimVector strides(rank);
  c10::SymInt stride = 1;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    stride *= call.shape[dim].max(1);
  }
  return strides;
}

void check_host_divisor(const Call& call) {
  if (!call.other || !call.divides_integers() || !is_host_scalar(*call.other)) return;
  // A fake tensor has no value to look at.
  if (call.other->unsafeGetTensorImpl()->is_python_dispatch()) return;
  const auto* bytes = static_cast<const char*>(call.other->const_data_ptr());
  if (std::all_of(bytes, bytes + call.other->itemsize(), [](char byte) { return byte == 0; })) {
    refuse_zero_divisor(call.operation.name);
  }
}

void refuse_zero_divisor(const char* name) {
  TORCH_CHECK(false, name, ": ZeroDivisionError: integer division by zero (other holds a 0)");
}

bool number_fits(const at::Scalar& number, at::ScalarType dtype) {
  const IntegerRange range(dtype);
  return !range.is_below(number) && !range.is_above(number);
}

void check_number_fits(const char* name, const char* argument, const at::Scalar& number,
                       at::ScalarType dtype) {
  const IntegerRange range(dtype);
  TORCH_CHECK(number_fits(number, dtype), name, ": ", argument, " is ", number_text(number),
              ", which does not fit dtype ", dtype_name(dtype), " (", range.lowest, " to ",
              range.highest, ")");
}

}  // namespace divv3
