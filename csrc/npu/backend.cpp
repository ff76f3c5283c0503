// The kernels for NPU tensors.
#include "npu/backend.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>

#include "npu/aclnn.h"
#include "npu/comparisons.h"
#include "npu/operands.h"
#include "npu/routes.h"
#include "npu/steps.h"
#include "ops/reshape.h"

namespace divv3::npu {
namespace {

bool has_no_elements(const Call& call) {
  return std::find(call.shape.begin(), call.shape.end(), 0) != call.shape.end();
}

void check_on_device(const Call& call) {
  TORCH_CHECK(call.shape.size() <= 8, call.op.name, ": the result has rank ", call.shape.size(),
              ", but an NPU supports at most 8");
  check_chip_has(call.op.name, call.dtype);
  for (const at::Tensor* operand : {call.self.tensor(), call.other.tensor()}) {
    if (operand && !operand->is_cpu()) check_chip_has(call.op.name, operand->scalar_type());
  }
  if (call.needs_device_zero_check() && contains_zero(second_operand(call)))
    refuse_zero_divisor(call.op.name);
}

void remainder(const Division& division, Rounding rounding, const at::Tensor& out) {
  const Operation operation = rounding == Rounding::Trunc ? Operation::Fmod : Operation::Remainder;
  if (!division.x.is_floating_point()) return integer_remainder(operation, division, out);
  float_remainder(operation, division, out);
}

// The AI CPU runs TensorFlow's kernels, which broadcast up to rank 5.
void expand_at_high_rank(at::Tensor& x, at::Tensor& y, const at::Tensor& out) {
  if (out.dim() <= 5 || x.numel() == 1 || y.numel() == 1) return;
  x = x.expand(out.sizes());
  y = y.expand(out.sizes());
}

void write_results(const Call& call, c10::ArrayRef<at::Tensor> plain_outputs) {
  if (has_no_elements(call)) return;
  const at::Tensor& out = plain_outputs[0];
  if (call.known_answer) return aclnn::InplaceFillScalar(out, *call.known_answer);
  at::Tensor x = first_operand(call), y = second_operand(call);
  expand_at_high_rank(x, y, out);
  const Division division{x, y, y.scalar_type()};
  const Traits& traits = call.traits();
  if (traits.zero_divisor == ZeroDivisor::GivesZero) return quotient_or_zero(division, out);
  switch (traits.yield) {
    case Yield::Comparison: return greater(x, y, out);
    case Yield::Quotient:
      if (call.divides_integers()) return integer_quotient(division, traits.rounding, out);
      return float_quotient(division, traits.rounding, out);
    case Yield::Remainder: return remainder(division, traits.rounding, out);
    case Yield::QuotientAndRemainder:
      if (call.divides_integers()) return integer_divmod(division, out, plain_outputs[1]);
      return float_divmod(division, out, plain_outputs[1]);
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

Results compute(const Call& call) {
  const c10::DeviceGuard guard(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  check_on_device(call);
  return new_results(call);
}

void compute_into(const Call& call, const at::Tensor& out) {
  const c10::DeviceGuard guard(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  check_on_device(call);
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
  const c10::DeviceGuard guard(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  resize_to_result(call, out);
  if (is_plain(out)) return wrap_into(out, result);
  const at::Tensor wrapped = at::empty(result.sizes(), out.options());
  wrap_into(wrapped, result);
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

std::string describe_chip() {
  switch (chip()) {
    case Chip::Ascend910B: return "910B";
    case Chip::Ascend950: return "950";
    case Chip::Other: break;
  }
  return "other";
}

}  // namespace

const Backend& backend() { return kNpu; }

TORCH_LIBRARY_IMPL(cann, PrivateUse1, library) { library.impl("reshape", reshape_and_drop_format); }

// Above autograd too, as the composite kernel is, so that `view` supplies the derivative.
TORCH_LIBRARY_IMPL(cann, AutogradPrivateUse1, library) {
  library.impl("reshape", reshape_and_drop_format);
}

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("_npu_chip() -> str", describe_chip);
  library.def("_npu_route(ScalarType dtype) -> str", describe_route);
}

}  // namespace divv3::npu
