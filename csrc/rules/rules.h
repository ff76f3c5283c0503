// What an operator accepts, and the dtype and layout of its result. The rules look at no element,
// so they serve real, fake and batched tensors alike, on every device.
#pragma once

#include "rules/call.h"

namespace divv3 {

struct Rules {
  Call (*check)(const Invocation&);
  // Only looks. False if the result must be computed apart, and then go through store_result().
  bool (*check_destination)(const Call&, const at::Tensor& destination, Form);
  int64_t max_rank;
  bool follows_pytorch;  // so it promotes dtypes, and takes a scalar on the left
};

extern const Rules kCannRules;
extern const Rules kPyTorchRules;

// The dtype in which PyTorch computes.
C10_EXPORT at::ScalarType promoted_dtype(DivisionKind kind, const Operand& self,
                                         const Operand& other);

// Compiled code relies on every device allocating its results with these.
C10_EXPORT c10::SymDimVector result_strides(const Call& call);

// Gives `out` the result's shape, if it has another. Call it when nothing can be refused any more.
C10_EXPORT void resize_to_result(const Call& call, const at::Tensor& out);
C10_EXPORT void store_result(const Call& call, const at::Tensor& result, const at::Tensor& out);

// The first refuses a 0-dim CPU integer that does not fit the dtype. The second also refuses a zero
// divisor on the host. Neither waits for a device.
void check_host_operands_fit(const Call& call);
void check_host_operands(const Call& call);
[[noreturn]] C10_EXPORT void refuse_zero_divisor(const char* name);

}  // namespace divv3
