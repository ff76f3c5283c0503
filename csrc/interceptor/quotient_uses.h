// Tells whether the result of a `/` goes straight into a floor, a ceiling, a trunc or an integer
// cast. Only quotients that would then be wrong are watched, so most programs never pay for this.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string_view>

namespace divv3::interceptor {

// It gets "floor", "ceil" or "trunc". An integer cast is a trunc. It gets "item" if the quotient
// becomes a Python number.
using OnRounding = std::function<void(std::string_view rounding)>;

// Calls `on_rounding` when this thread first rounds the whole quotient, or a view or copy of all of
// it. The watch ends with that, or when the quotient is overwritten or freed.
void watch_quotient(const at::Tensor& quotient, OnRounding on_rounding);

}  // namespace divv3::interceptor
