// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include "rules/call.h"

namespace divv3::accelerate {

// A first look that costs next to nothing, for the commonest call that is handed on.
bool is_flat_float_division(const at::Tensor& self, const at::Tensor& other);

// Empty if the call is PyTorch's to answer, or to refuse in its own words.
std::optional<Call> call_to_take(const Invocation& invocation);

}  // namespace divv3::accelerate
