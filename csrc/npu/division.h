// The operands of a route.
#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>
#include <tuple>

namespace divv3::npu {

struct Division {
  // As an aggregate, it would leak `x` under GCC 10 when making `y` throws.
  Division(at::Tensor x, at::Tensor y, at::ScalarType dtype, bool rounds_to_odd = false)
      : x(std::move(x)), y(std::move(y)), dtype(dtype), rounds_to_odd(rounds_to_odd) {}

  // Plain. `x` is on the device, and `y` may be a scalar: see steps.h.
  at::Tensor x, y;
  // The dtype whose values they hold. Either may have been widened since.
  at::ScalarType dtype;
  // The result is narrower, and rounding to nearest on the way there could change it.
  bool rounds_to_odd;

  auto operands() const { return std::tie(x, y, dtype); }

  // The divisor, if it is an integer scalar. A uint64 is given as its bits.
  std::optional<int64_t> scalar() const {
    if (!y.is_cpu() || !c10::isIntegralType(dtype, false)) return std::nullopt;
    return (dtype == at::kUInt64 ? y.view(at::kLong) : y).item<int64_t>();
  }

  // The divisor, if it is a float scalar that is finite and not zero.
  std::optional<double> ordinary_float() const {
    const double value = y.is_cpu() && !y.is_complex() ? y.item<double>() : 0;
    return value != 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
  }

  // The divisor, if it is a float scalar whose magnitude is a power of two.
  std::optional<double> power_of_two() const {
    const std::optional<double> value = ordinary_float();
    int exponent = 0;
    return value && std::abs(std::frexp(*value, &exponent)) == 0.5 ? value : std::nullopt;
  }

  // Only MIN / -1 leaves the range of its dtype.
  bool quotient_fits(const at::Tensor& out) const {
    return !c10::isIntegralType(dtype, false) || !c10::isSignedType(dtype) ||
           out.itemsize() > c10::elementSize(dtype) || scalar().value_or(-1) != -1;
  }
};

// The operands broadcast to `out`, which is plain and not empty. Only the last launch writes `out`,
// so it may be an input, and is untouched if an earlier launch fails.
using Route = void(const Division& division, const at::Tensor& out);

}  // namespace divv3::npu
