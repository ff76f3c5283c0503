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
  bool follows_pytorch;                    // so it promotes dtypes, and takes a scalar on the left
  bool takes_operands_as_written = false;  // see working_dtype.h
  bool refuses_overflow = false;           // on a CPU; otherwise an integer result wraps
};

extern const Rules kCannRules;
extern const Rules kPyTorchRules;           // of the functions that stand in for PyTorch's
C10_EXPORT extern const Rules kExactRules;  // of the calls that exact() takes
extern const Rules kAccelerateRules;        // of those that accelerate() takes

// The dtype of PyTorch's result.
C10_EXPORT at::ScalarType promoted_dtype(DivisionKind kind, const Operand& self,
                                         const Operand& other);

// Promotes the dtypes and broadcasts the shapes as PyTorch does. It works in the result's dtype.
Call promoted_call(const Invocation& given);

// Compiled code relies on every device allocating its results with these.
C10_EXPORT c10::SymDimVector result_strides(const Call& call);

// Gives `out` the result's shape, if it has another. Call it when nothing can be refused any more.
C10_EXPORT void resize_to_result(const Call& call, const at::Tensor& out);
C10_EXPORT void store_result(const Call& call, const at::Tensor& result, const at::Tensor& out);

// Refuses an integer zero divisor on the host. It waits for no device.
void check_host_divisor(const Call& call);
[[noreturn]] void refuse_overflow(const Call& call);
[[noreturn]] C10_EXPORT void refuse_zero_divisor(const char* name);

}  // namespace divv3
