// What every back end does just before and after its arithmetic.
#include <ATen/EmptyTensor.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/Resize.h>

#include "rules/operands.h"
#include "rules/rules.h"
#include "rules/scalars.h"

namespace divv3 {

void resize_to_result(const Call& call, const at::Tensor& out) {
  if (has_result_shape(call, out)) return;
  const c10::SymDimVector strides = result_strides(call);
  at::native::resize_output_check_symint(out, call.shape);  // warns unless `out` is empty
  if (at::isTensorSubclassLike(out)) {
    out.resize__symint(call.shape);  // tracing cannot restride an input in place
    return;
  }
  // resize_ would change the shape before it refused.
  const c10::SymInt bytes = at::detail::computeStorageNbytes(
      call.shape, strides, out.element_size(), out.sym_storage_offset());
  TORCH_CHECK(out.storage().resizable() || bytes <= out.storage().sym_nbytes(),
              "Trying to resize storage that is not resizable");
  out.resize__symint(call.shape).as_strided__symint(call.shape, strides);
}

void store_result(const Call& call, const at::Tensor& result, const at::Tensor& out) {
  resize_to_result(call, out);
  out.copy_(result);
}

void check_host_operands_fit(const Call& call) {
  if (!call.divides_integers()) return;
  for (const Operand* operand : {&call.self, &call.other}) {
    if (!operand->tensor() || operand->dtype() == call.dtype) continue;
    if (const std::optional<at::Scalar> value = host_value(*operand))
      check_scalar_fits(call.op.name, operand == &call.self ? "input" : "other", *value,
                        call.dtype);
  }
}

void check_host_operands(const Call& call) {
  if (!call.divides_integers()) return;
  check_host_operands_fit(call);
  // PyTorch only minds a zero that divides something.
  if (call.op.rules.follows_pytorch && call.self.tensor() && is_empty(*call.self.tensor())) return;
  const std::optional<at::Scalar> divisor = host_value(call.other);
  if (divisor && divisor->toDouble() == 0) refuse_zero_divisor(call.op.name);
}

void refuse_zero_divisor(const char* name) {
  TORCH_CHECK(false, name, ": ZeroDivisionError: integer division by zero (other holds a 0)");
}

}  // namespace divv3
