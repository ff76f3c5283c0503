#include "cpu/torch_division.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/result_type_native.h>
#include <c10/core/DefaultDtype.h>

#include <algorithm>

#include "cpu/elementwise.h"
#include "ops/checks.h"
#include "ops/overlap.h"

namespace divv3::cpu {
namespace {

bool is_integer(at::ScalarType dtype) { return c10::isIntegralType(dtype, false); }

at::ScalarType floating_if_real(Arithmetic arithmetic, at::ScalarType dtype) {
  const bool promotes = arithmetic == Arithmetic::Real && c10::isIntegralType(dtype, true);
  return promotes ? c10::get_default_dtype_as_scalartype() : dtype;
}

// Contiguous, down to the strides of dimensions of size 1, which PyTorch's result inherits.
bool has_default_strides(const at::Tensor& tensor) {
  int64_t expected = 1;
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) {
    if (tensor.strides()[dim] != expected) return false;
    expected *= tensor.sizes()[dim];
  }
  return expected != 0;
}

// Whether PyTorch's result takes the shape and order of `left`. Around a dimension of size 1 it
// also consults the strides of a broadcast `other`.
bool leaves_layout_to(const at::Tensor& left, const at::Tensor& other) {
  if (other.dim() == 0) return true;
  const auto sizes = left.sizes();
  if (other.sizes() == sizes) return has_default_strides(other);
  return at::is_expandable_to(other.sizes(), sizes) &&
         std::find(sizes.begin(), sizes.end(), 1) == sizes.end();
}

at::Tensor converted(const at::Tensor& tensor, at::ScalarType dtype) {
  return tensor.scalar_type() == dtype ? tensor : tensor.to(dtype);
}

// `other` gives the divisor's shape. Its values divide unless there is a `number`.
at::Tensor divide(Operation operation, at::ScalarType dtype, const at::Tensor& self,
                  const at::Tensor* other, const Number* number, const at::Tensor& out) {
  if (is_integer(dtype) && is_python_number(self))
    check_number_fits(operation.name, "input", self.item(), dtype);
  const at::Tensor left = converted(self, dtype);
  at::Tensor right = other && !number ? converted(*other, dtype) : at::Tensor();
  const auto run = [&](const at::Tensor& result, Destination destination,
                       at::TensorIterator* iterator = nullptr) {
    const Operands operands{result, left, number ? nullptr : &right, number, iterator};
    if (!run_elementwise(operation.arithmetic, operands, destination)) {
      refuse_zero_divisor(operation.name);
    }
  };
  const bool is_plain = has_default_strides(left) && (!other || leaves_layout_to(left, *other));
  if (!out.defined() && is_plain) {
    at::Tensor result = at::detail::empty_cpu(left.sizes(), dtype);
    run(result, Destination::Fresh);
    return result;
  }
  if (out.defined()) {
    if (is_integer(dtype) && left.numel() != 0 && (number ? number->is_zero() : has_zero(right))) {
      refuse_zero_divisor(operation.name);
    }
    TORCH_CHECK(!overlaps_itself(out) && !overlaps_partly(out, self) &&
                    !(other && overlaps_partly(out, *other)),
                operation.name,
                ": out overlaps itself or partly overlaps an input in memory; clone one of them");
    if (is_plain && out.scalar_type() == dtype && out.sizes() == left.sizes()) {
      run(out, Destination::Existing);
      return out;
    }
    // Converting an input hides from the iterator that it is `out`, and so must not be resized.
    TORCH_CHECK(!other || !out.is_same(self) || at::is_expandable_to(other->sizes(), self.sizes()),
                operation.name, ": other of shape ", other->sizes(),
                " does not broadcast to the shape ", self.sizes(),
                " of the tensor that is written");
  }
  if (number) right = at::detail::empty_cpu(other ? other->sizes() : at::IntArrayRef{}, dtype);
  at::TensorIterator iterator = at::TensorIterator::borrowing_binary_op(out, left, right);
  const bool is_fresh = !out.defined() || out.scalar_type() != dtype;
  run(iterator.output(), is_fresh ? Destination::Fresh : Destination::Existing, &iterator);
  iterator.cast_outputs();
  return iterator.output();
}

template <class Op, class Other, class... Options>
struct DropIn : Serves<> {
  static at::Tensor compute(const at::Tensor& self, const Other& other, int64_t mode,
                            const at::Tensor& out) {
    const Operation operation = Op::operation(mode);
    const at::ScalarType dtype = quotient_dtype(operation.arithmetic, self, other);
    TORCH_CHECK_NOT_IMPLEMENTED(has_kernel(operation.arithmetic, dtype), operation.name, ": ",
                                mode == 0 ? "division" : "division with a rounding mode",
                                " is not implemented for dtype ", c10::getDtypeNames(dtype).first);
    return torch_divide(operation, dtype, self, other, out);
  }
  static at::Tensor functional(const at::Tensor& self, const Other& other, int64_t mode) {
    return compute(self, other, mode, {});
  }
  static at::Tensor& out(const at::Tensor& self, const Other& other, int64_t mode,
                         at::Tensor& out) {
    compute(self, other, mode, out);
    return out;
  }
};

}  // namespace

at::ScalarType quotient_dtype(Arithmetic arithmetic, const at::Tensor& self,
                              const at::Tensor& other) {
  return floating_if_real(arithmetic, at::native::result_type(self, other));
}

at::ScalarType quotient_dtype(Arithmetic arithmetic, const at::Tensor& self,
                              const at::Scalar& other) {
  return floating_if_real(arithmetic, at::native::result_type(self, other));
}

bool has_kernel(Arithmetic arithmetic, at::ScalarType dtype) {
  return is_supported(dtype) && (arithmetic == Arithmetic::Real || !c10::isComplexType(dtype));
}

at::Tensor torch_divide(Operation operation, at::ScalarType dtype, const at::Tensor& self,
                        const at::Tensor& other, const at::Tensor& out) {
  if (is_python_number(other)) return torch_divide(operation, dtype, self, other.item(), out);
  // PyTorch does not round a single divisor of another dtype to 16 bits.
  if (c10::isReducedFloatingType(dtype) && other.numel() == 1 && other.scalar_type() != dtype) {
    const Number number(other.item(), dtype, operation.arithmetic);
    return divide(operation, dtype, self, &other, &number, out);
  }
  return divide(operation, dtype, self, &other, nullptr, out);
}

at::Tensor torch_divide(Operation operation, at::ScalarType dtype, const at::Tensor& self,
                        const at::Scalar& other, const at::Tensor& out) {
  if (is_integer(dtype)) check_number_fits(operation.name, "other", other, dtype);
  const Number number(other, dtype, operation.arithmetic);
  return divide(operation, dtype, self, nullptr, &number, out);
}

TORCH_LIBRARY_IMPL(torch_divv3, CPU, library) { register_operator<DropIn, TorchDiv>(library); }

}  // namespace divv3::cpu
