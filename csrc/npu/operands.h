// Between what a caller may pass and the plain device tensors that CANN takes. A tensor is plain
// when it is in no private format and is neither lazily conjugated nor lazily negated.
#pragma once

#include "rules/call.h"

namespace divv3::npu {

bool has_private_format(const at::Tensor& tensor);
bool is_plain(const at::Tensor& tensor);

// Marks the storage of a tensor in no private format as ND. Nothing is copied.
void mark_as_nd(const at::Tensor& tensor);

// The operands of a call, in a dtype that holds them. The second may be a scalar, as in steps.h.
at::Tensor first_operand(const Call& call, at::ScalarType dtype);
at::Tensor second_operand(const Call& call, at::ScalarType dtype);

// Copies the plain, dense `values` into any `out`.
void store(const at::Tensor& out, const at::Tensor& values);

}  // namespace divv3::npu
