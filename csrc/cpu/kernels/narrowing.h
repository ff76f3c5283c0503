// From the working dtype of a call to the dtype of its result, a tile at a time.
#pragma once

#include "cpu/arithmetic/float_division.h"
#include "cpu/kernels/conversions.h"

namespace divv3::kernels {
namespace {

template <class From, class To>
bool narrow_integers(char* __restrict to, const char* __restrict from, int64_t count) {
  using Bits = std::make_unsigned_t<From>;
  // An integer fits if its distance from the lowest that does has no bit above those of To.
  constexpr int kBits = 8 * sizeof(To) - (std::is_signed_v<To> && !std::is_signed_v<From>);
  constexpr Bits kOffset =
      std::is_signed_v<To> && std::is_signed_v<From> ? Bits{1} << (kBits - 1) : 0;
  To* const out = reinterpret_cast<To*>(to);
  const Bits* const in = reinterpret_cast<const Bits*>(from);
  Bits distances = 0;
#pragma omp simd reduction(| : distances)
  for (int64_t i = 0; i < count; ++i) {
    out[i] = static_cast<To>(in[i]);
    distances |= static_cast<Bits>(in[i] + kOffset);
  }
  return distances >> kBits == 0;
}

// Rounded to odd, so that a second rounding to 16 bits is the only one that counts.
DIVV3_INLINE F32 floats_to_odd(Pair<F64> exact) {
  const F32 rounded = narrow(exact.low, exact.high);
  const Pair<F64> back = widen(rounded);
  const auto sign_of_error = [&](F64 value, F64 kept) DIVV3_INLINE_LAMBDA {
    return masked(splat<F64>(1), value > kept) - masked(splat<F64>(1), value < kept);
  };
  return rounded_to_odd(
      rounded, narrow(sign_of_error(exact.low, back.low), sign_of_error(exact.high, back.high)));
}

template <class From, class To>
DIVV3_INLINE U16 vector_of_16_bit_floats(const char* from) {
  const auto floats = [&](int half) DIVV3_INLINE_LAMBDA {
    F32 values;
    if constexpr (std::is_same_v<From, double>) {
      values = floats_to_odd(load_both<F64>(from + half * sizeof(Pair<F64>)));
    } else {
      values = load<F32>(from + half * sizeof(F32));
    }
    // BFloat16::narrow could carry out of the lower half of an operand's NaN.
    return values == values ? values : splat<F32>(__builtin_nanf(""));
  };
  const Pair<F32> wide = To::as_widened({floats(0), floats(1)});
  return To::narrow(wide.low, wide.high);
}

template <class From, class To>
bool narrow_floats(char* to, const char* from, int64_t count) {
  if constexpr (std::is_same_v<To, float>) {
    convert_plain<From, To>(to, from, count);
  } else {
    int64_t i = 0;
    for (; i + kLanes<To> <= count; i += kLanes<To>)
      store(to + i * sizeof(To), vector_of_16_bit_floats<From, To>(from + i * sizeof(From)));
    if (i == count) return true;
    char rest[kLanes<To> * sizeof(From)] = {};
    __builtin_memcpy(rest, from + i * sizeof(From), (count - i) * sizeof(From));
    const U16 tail = vector_of_16_bit_floats<From, To>(rest);
    __builtin_memcpy(to + i * sizeof(To), &tail, (count - i) * sizeof(To));
  }
  return true;
}

Narrower narrower(Element from, Element to) {
  return with_type(from, [&](auto source) {
    return with_type(to, [](auto target) -> Narrower {
      using From = decltype(source);
      using To = decltype(target);
      if constexpr (sizeof(From) <= sizeof(To)) {
        return nullptr;
      } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
        return narrow_integers<From, To>;
      } else if constexpr (std::is_floating_point_v<From> &&
                           (std::is_floating_point_v<To> || kIs16BitFloat<To>)) {
        return narrow_floats<From, To>;
      } else {
        return nullptr;
      }
    });
  });
}

}  // namespace
}  // namespace divv3::kernels
