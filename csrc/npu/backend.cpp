// The kernels for NPU tensors.
#include "ops/backend.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>

#include "npu/aclnn.h"
#include "npu/comparisons.h"
#include "npu/operands.h"
#include "npu/routes.h"
#include "ops/reshape.h"

namespace divv3::npu {
namespace {

bool has_no_elements(const Call& call) {
  return std::find(call.shape.begin(), call.shape.end(), 0) != call.shape.end();
}

void check_device_divisor(const Call& call) {
  if (!call.operation.waits_for_zero_check || !call.divides_integers()) return;
  if (!call.other || call.other->is_cpu() || has_no_elements(call)) return;
  if (contains_zero(second_operand(call))) refuse_zero_divisor(call.operation.name);
}

void write_result(const Call& call, const at::Tensor& plain_out) {
  if (has_no_elements(call)) return;
  if (call.always_true) return aclnn::InplaceFillScalar(plain_out, true);
  const at::Tensor x = first_operand(call), y = second_operand(call);
  if (call.operation.arithmetic == Arithmetic::Greater) return greater(x, y, plain_out);
  divide_as(y.scalar_type(), x, y, call.operation.arithmetic, plain_out);
}

at::Tensor new_result(const Call& call) {
  at::Tensor result = at::empty_strided_symint(call.shape, result_strides(call),
                                               at::TensorOptions(call.dtype).device(call.device));
  write_result(call, result);
  return result;
}

struct Npu {
  static at::Tensor compute(const Call& call) {
    const c10::DeviceGuard on_device(call.device);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    check_device_divisor(call);
    return new_result(call);
  }

  static void compute_into(const Call& call, const at::Tensor& out) {
    const c10::DeviceGuard on_device(call.device);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    check_device_divisor(call);
    resize_out(call, out);
    if (is_plain(out)) {
      write_result(call, out);
    } else {
      store(out, new_result(call));
    }
  }
};

// A format names the dimensions of one rank, so CANN's Reshape drops it when the rank changes.
at::Tensor reshape_and_drop_format(const at::Tensor& self, c10::SymIntArrayRef shape) {
  at::Tensor view = reshape(self, shape);
  if (view.dim() == self.dim() || at::isTensorSubclassLike(self)) return view;
  TORCH_CHECK(!has_private_format(self),
              "cann::reshape: self is in a private format, so a change of rank from ", self.dim(),
              " to ", view.dim(),
              " would need a copy; call torch_npu.npu_format_cast(self, 2) first to make it ND");
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  mark_as_nd(view);
  return view;
}

std::string describe_route(at::ScalarType dtype) { return choose_route(dtype, 1).description; }

}  // namespace

TORCH_LIBRARY_IMPL(cann, PrivateUse1, library) {
  register_backend<Npu>(library);
  library.impl("reshape", reshape_and_drop_format);
}

// Above autograd too, as the composite kernel is, so that `view` supplies the derivative.
TORCH_LIBRARY_IMPL(cann, AutogradPrivateUse1, library) {
  library.impl("reshape", reshape_and_drop_format);
}

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("_npu_route(ScalarType dtype) -> str", describe_route);
}

}  // namespace divv3::npu
