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
#include "npu/float_steps.h"
#include "npu/kernel_count.h"
#include "npu/operands.h"
#include "npu/routes.h"
#include "npu/steps.h"
#include "ops/reshape.h"
#include "portable/decomposition.h"
#include "rules/working_dtype.h"

namespace divv3::npu {
namespace {

bool has_no_elements(const Call& call) {
  return std::find(call.shape.begin(), call.shape.end(), 0) != call.shape.end();
}

void check_on_device(const Call& call) {
  check_chip_has(call);
  if (call.needs_device_zero_check() && contains_zero(second_operand(call, call.dtype)))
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

void divide(const Traits& traits, const Division& division, c10::ArrayRef<at::Tensor> outputs) {
  const at::Tensor& out = outputs[0];
  const bool are_integers = c10::isIntegralType(division.dtype, false);
  if (traits.zero_divisor == ZeroDivisor::GivesZero) return quotient_or_zero(division, out);
  switch (traits.yield) {
    case Yield::Comparison: return greater(division.x, division.y, out);
    case Yield::Quotient:
      if (are_integers) return integer_quotient(division, traits.rounding, out);
      return float_quotient(division, traits.rounding, out);
    case Yield::Remainder: return remainder(division, traits.rounding, out);
    case Yield::QuotientAndRemainder:
      if (are_integers) return integer_divmod(division, out, outputs[1]);
      return float_divmod(division, out, outputs[1]);
  }
}

// New results in the dtype of the division, with the shape of `out`.
Results divide_apart(const Traits& traits, const Division& division, const at::Tensor& out) {
  Results results;
  for (int i = 0; i < traits.outputs(); ++i)
    results.push_back(at::empty(out.sizes(), out.options().dtype(division.dtype)));
  divide(traits, division, results);
  return results;
}

// This spares the AI CPU.
bool try_dividing_as_integers(const Call& call, c10::ArrayRef<at::Tensor> outputs) {
  const at::ScalarType dtype = dtype_to_divide_as_integers(call).value_or(call.dtype);
  if (dtype == call.dtype) return false;
  const at::Tensor x = first_operand(call, dtype);
  const Results results =
      divide_apart(call.traits(), {x, second_operand(call, dtype), dtype}, outputs[0]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    // A floor of zero is positive, and every other zero has the dividend's sign.
    if (i == 0 && call.traits().yield != Yield::Remainder &&
        call.traits().rounding != Rounding::Ceil) {
      round_into(outputs[i], results[i]);
    } else {
      finish_with_signed_zeros(outputs[i], cast(results[i], call.dtype), cast(x, call.dtype));
    }
  }
  return true;
}

void write_results(const Call& call, c10::ArrayRef<at::Tensor> plain_outputs) {
  if (has_no_elements(call)) return;
  const at::Tensor& out = plain_outputs[0];
  if (call.known_answer) return aclnn::InplaceFillScalar(out, *call.known_answer);
  if (try_dividing_as_integers(call, plain_outputs)) return;
  if (call.by_magnitudes) {
    Call unnarrowed = call;  // torch_npu's cast may saturate
    if (call.divides_integers()) unnarrowed.dtype = at::kLong;
    const std::vector<at::Tensor> results = decompose(unnarrowed);
    for (size_t i = 0; i < results.size(); ++i)
      wrap_into(plain_outputs[i], results[i].contiguous());
    return;
  }
  const at::ScalarType working = call.working_dtype;
  at::Tensor y = second_operand(call, working);
  // By a scalar, some routes need no copy of 16-bit floats in float32.
  const bool stays_narrow = working == at::kFloat && call.self.dtype() == call.dtype && y.is_cpu();
  at::Tensor x = first_operand(call, stays_narrow ? call.dtype : working);
  expand_at_high_rank(x, y, out);
  const Division division{x, y, working, call.traits().steps == Steps::ToOdd};
  if (!call.divides_integers() || !call.is_widened())
    return divide(call.traits(), division, plain_outputs);
  const Results wide = divide_apart(call.traits(), division, out);
  for (size_t i = 0; i < wide.size(); ++i) wrap_into(plain_outputs[i], wide[i]);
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

constexpr Backend kNpu{compute, compute_into, store_wrapped, kernel_count};
const Layer npu_layer({c10::DispatchKey::PrivateUse1}, serve_with<kNpu>,
                      [](const Overload& overload) {
                        return &overload.op->rules != &kExactRules;  // exact.cpp serves that one
                      });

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
