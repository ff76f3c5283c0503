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

void check_host_divisor(const Call& call) {
  if (!call.divides_integers()) return;
  // PyTorch only minds a zero that divides something.
  if (call.op.rules.follows_pytorch && call.self.tensor() && is_empty(*call.self.tensor())) return;
  const std::optional<at::Scalar> divisor = host_value(call.other);
  if (divisor && divisor->toDouble() == 0) refuse_zero_divisor(call.op.name);
}

void refuse_overflow(const Call& call) {
  const IntegerRange range(call.dtype);
  TORCH_CHECK(false, call.op.name, ": a result does not fit dtype ", dtype_name(call.dtype), " (",
              range.lowest, " to ", range.highest, "); convert the tensor to a wider dtype first");
}

void refuse_zero_divisor(const char* name) {
  TORCH_CHECK(false, name, ": ZeroDivisionError: integer division by zero (other holds a 0)");
}

}  // namespace divv3
