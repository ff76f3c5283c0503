// The questions about operands that CANN's rules and PyTorch's answer alike.
#pragma once

#include "rules/call.h"

namespace divv3 {

std::string dtype_name(at::ScalarType dtype);
C10_EXPORT bool is_supported(at::ScalarType dtype);

void check_strided(const char* name, const char* argument, const at::Tensor& tensor);
at::Device common_device(const Invocation& invocation);
c10::SymDimVector broadcast_shape(const Invocation& invocation);

bool has_named_tensor(const Invocation& invocation);
bool is_host_scalar(const at::Tensor& tensor);
bool is_empty(const at::Tensor& tensor);
// A view whose values are conjugated or negated as they are read.
inline bool is_lazy(const at::Tensor& tensor) { return tensor.is_conj() || tensor.is_neg(); }
bool has_result_shape(const Call& call, const at::Tensor& tensor);

// Whether `holds` for an operand that is a tensor.
template <class Predicate>
bool any_tensor(const Call& call, Predicate holds) {
  return (call.self.tensor() && holds(*call.self.tensor())) ||
         (call.other.tensor() && holds(*call.other.tensor()));
}

void check_device(const Call& call, const char* argument, const at::Tensor& destination);
// Both are for a destination of the result's shape.
bool has_overlap(const Call& call, const at::Tensor& destination);
void check_no_overlap(const Call& call, const char* argument, const at::Tensor& destination);

}  // namespace divv3
