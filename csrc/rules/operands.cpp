#include "rules/operands.h"

#include <algorithm>

#include "core/dtypes.h"
#include "rules/overlap.h"
#include "rules/sizes.h"

namespace divv3 {

std::string dtype_name(at::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

bool is_supported(at::ScalarType dtype) {
#define DIVV3_CASE(name) case at::ScalarType::name:
  switch (dtype) {
    DIVV3_DTYPES(DIVV3_CASE) return true;
    default: return false;
  }
#undef DIVV3_CASE
}

void check_strided(const char* name, const char* argument, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.defined(), name, ": ", argument, " must be a tensor, but is None");
  TORCH_CHECK(tensor.layout() == at::kStrided, name, ": ", argument,
              " must be a strided tensor, but has layout ", tensor.layout());
}

at::Device common_device(const Invocation& invocation) {
  const at::Tensor *self = invocation.self.tensor(), *other = invocation.other.tensor();
  if (!other) return self ? self->device() : at::kCPU;
  if (!self || is_host_scalar(*self)) return other->device();
  TORCH_CHECK(self->device() == other->device() || is_host_scalar(*other), invocation.op.name,
              ": self is on device ", self->device(), ", but other is on ", other->device());
  return self->device();
}

c10::SymDimVector broadcast_shape(const Invocation& invocation) {
  const c10::SymIntArrayRef self = invocation.self.sizes(), other = invocation.other.sizes();
  const auto longer = self.size() >= other.size() ? self : other;
  const auto shorter = self.size() >= other.size() ? other : self;
  c10::SymDimVector shape(longer.begin(), longer.end());
  c10::SymInt* size = shape.end() - shorter.size();
  for (const c10::SymInt& own : shorter) {
    if (known_equal(*size, 1)) {
      *size = own;
    } else {
      TORCH_CHECK(known_equal(own, 1) || expect_equal(*size, own), invocation.op.name,
                  ": self of shape ", self, " and other of shape ", other, " do not broadcast");
    }
    ++size;
  }
  return shape;
}

bool has_named_tensor(const Invocation& invocation) {
  const auto is_named = [](const at::Tensor* tensor) { return tensor && has_names(*tensor); };
  return is_named(invocation.self.tensor()) || is_named(invocation.other.tensor()) ||
         is_named(invocation.destination);
}

bool is_host_scalar(const at::Tensor& tensor) { return tensor.dim() == 0 && tensor.is_cpu(); }

bool is_empty(const at::Tensor& tensor) { return known_equal(tensor.sym_numel(), 0); }

bool has_result_shape(const Call& call, const at::Tensor& tensor) {
  const auto sizes = tensor.sym_sizes();
  return std::equal(sizes.begin(), sizes.end(), call.shape.begin(), call.shape.end(), expect_equal);
}

void check_device(const Call& call, const char* argument, const at::Tensor& destination) {
  TORCH_CHECK(destination.device() == call.device, call.op.name, ": ", argument, " is on device ",
              destination.device(), ", but the result is on ", call.device);
}

bool has_overlap(const Call& call, const at::Tensor& destination) {
  return overlaps_itself(destination) || any_tensor(call, [&](const at::Tensor& input) {
           return overlaps_partly(destination, input);
         });
}

void check_no_overlap(const Call& call, const char* argument, const at::Tensor& destination) {
  const char* name = call.op.name;
  TORCH_CHECK(!overlaps_itself(destination), name, ": ", argument, " of shape ",
              destination.sym_sizes(), " and strides ", destination.sym_strides(),
              " has elements that overlap in memory");
  for (const Operand* input : {&call.self, &call.other}) {
    TORCH_CHECK(!input->tensor() || !overlaps_partly(destination, *input->tensor()), name, ": ",
                argument, " partly overlaps ", input == &call.self ? "self" : "other",
                " in memory; clone one of them");
  }
}

}  // namespace divv3
