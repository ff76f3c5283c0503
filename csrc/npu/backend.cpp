// The kernels for NPU tensors.
#include "ops/backend.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>

#include "npu/aclnn.h"
#include "npu/comparisons.h"
#include "npu/operands.h"
#include "npu/remainders.h"
#include "npu/routes.h"
#include "npu/steps.h"
#include "ops/reshape.h"
#include "portable/backend.h"

namespace divv3::npu {
namespace {

bool has_no_elements(const Call& call) {
  return std::find(call.shape.begin(), call.shape.end(), 0) != call.shape.end();
}

void check_device_divisor(const Call& call) {
  if (call.needs_device_zero_check() && contains_zero(second_operand(call)))
    refuse_zero_divisor(call.op.name);
}

void write_results(const Call& call, c10::ArrayRef<at::Tensor> plain_outputs) {
  if (has_no_elements(call)) return;
  const at::Tensor& out = plain_outputs[0];
  if (call.known_answer) return aclnn::InplaceFillScalar(out, *call.known_answer);
  const at::Tensor x = first_operand(call), y = second_operand(call);
  const Rounding rounding = call.traits().rounding;
  switch (call.traits().yield) {
    case Yield::Comparison: return greater(x, y, out);
    case Yield::Quotient: return rounded_quotient(x, y, rounding, out);
    case Yield::Remainder:
      return integer_remainder(x, y, evaluate(out, call.dtype, rounded_quotient, x, y, rounding),
                               out);
    case Yield::QuotientAndRemainder:
      rounded_quotient(x, y, rounding, out);
      return integer_remainder(x, y, out, plain_outputs[1]);
  }
}

Results new_results(const Call& call) {
  Results results;
  for (int i = 0; i < call.traits().outputs(); ++i) {
    results.push_back(
        at::empty_strided_symint(call.shape, result_strides(call),
                                 at::TensorOptions(call.result_dtype()).device(call.device)));
  }
  write_results(call, results);
  return results;
}

// By PyTorch's rules, floats have the bits of torch_npu's own operators, which the formulas call.
// Its integer operators would pass through float32.
bool takes_a_route(const Call& call) {
  return !call.op.rules.follows_pytorch || call.divides_integers();
}

Results compute(const Call& call) {
  const c10::DeviceGuard on_device(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  if (!takes_a_route(call)) return kPortable.compute(call);
  check_device_divisor(call);
  return new_results(call);
}

void compute_into(const Call& call, const at::Tensor& out) {
  const c10::DeviceGuard on_device(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  if (!takes_a_route(call)) return kPortable.compute_into(call, out);
  check_device_divisor(call);
  resize_to_result(call, out);
  if (is_plain(out)) {
    write_results(call, out);
  } else {
    store(out, new_results(call)[0]);
  }
}

// torch_npu's copy_ may saturate an integer.
void store_wrapped(const Call& call, const at::Tensor& result, const at::Tensor& out) {
  if (!call.divides_integers() || !c10::isIntegralType(out.scalar_type(), false) ||
      has_no_elements(call))
    return store_result(call, result, out);
  const c10::DeviceGuard on_device(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  const at::Tensor wide = evaluate(result, at::kLong, [&](const at::Tensor& longs) {
    aclnn::InplaceCopy(longs, result.itemsize() == 8 ? as_signed(result) : result);
  });
  const at::Tensor wrapped = evaluate(result, out.scalar_type(),
                                      [&](const at::Tensor& narrow) { narrow_into(narrow, wide); });
  resize_to_result(call, out);
  store(out, wrapped);
}

constexpr Backend kNpu{compute, compute_into, store_wrapped};
const Layer npu_layer({c10::DispatchKey::PrivateUse1}, serve_with<kNpu>);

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

TORCH_LIBRARY_IMPL(cann, PrivateUse1, library) { library.impl("reshape", reshape_and_drop_format); }

// Above autograd too, as the composite kernel is, so that `view` supplies the derivative.
TORCH_LIBRARY_IMPL(cann, AutogradPrivateUse1, library) {
  library.impl("reshape", reshape_and_drop_format);
}

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("_npu_route(ScalarType dtype) -> str", describe_route);
}

}  // namespace divv3::npu
