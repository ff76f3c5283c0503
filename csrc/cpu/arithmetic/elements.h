// The C++ type behind each element, and the two 16-bit float formats.
#pragma once

#include "core/division_kind.h"
#include "core/dtypes.h"
#include "cpu/simd/vector.h"

namespace divv3::kernels {
namespace {

using namespace simd;

namespace element {

using Char = int8_t;
using Short = int16_t;
using Int = int32_t;
using Long = int64_t;
using Byte = uint8_t;
using UInt16 = uint16_t;
using UInt32 = uint32_t;
using UInt64 = uint64_t;
using Float = float;
using Double = double;

struct Half {
  static constexpr int16_t kInfinity = 0x7C00;
  static constexpr int kPrecision = 11;
  static DIVV3_INLINE Pair<F32> widen(U16 bits) { return widen_half(bits); }
  static DIVV3_INLINE U16 narrow(F32 low, F32 high) { return narrow_half(low, high); }
  // From the lanes that widen() gives to those of memory, and back.
  static DIVV3_INLINE Pair<F32> in_order(Pair<F32> wide) { return wide; }
  static DIVV3_INLINE Pair<F32> as_widened(Pair<F32> ordered) { return ordered; }
  uint16_t bits;
};

// The upper half of a float. Even and odd lanes are widened apart, which takes no shuffle.
struct BFloat16 {
  static constexpr int16_t kInfinity = 0x7F80;
  static constexpr int kPrecision = 8;
  static DIVV3_INLINE Pair<F32> widen(U16 bits) {
    return {(F32)((U32)bits << 16), (F32)((U32)bits & 0xFFFF0000)};
  }
  // To nearest even. A NaN must have zeros in its lower half, as one computed from bfloat16 has.
  static DIVV3_INLINE U16 narrow(F32 even, F32 odd) {
    const U16 kept = shuffle<Blend>((U16)((U32)even >> 16), (U16)odd);
    const U16 dropped = shuffle<Blend>((U16)even, (U16)((U32)odd << 16));
    return (dropped | (kept & 1)) > 0x8000 ? kept + 1 : kept;
  }
  static DIVV3_INLINE Pair<F32> in_order(Pair<F32> wide) {
    return {shuffle<Zip<0>>(wide.low, wide.high), shuffle<Zip<1>>(wide.low, wide.high)};
  }
  static DIVV3_INLINE Pair<F32> as_widened(Pair<F32> ordered) {
    return {shuffle<EvenLanes>(ordered.low, ordered.high),
            shuffle<OddLanes>(ordered.low, ordered.high)};
  }
  uint16_t bits;
};

template <class Part>
struct Complex {
  Part real, imaginary;
};
using ComplexFloat = Complex<float>;
using ComplexDouble = Complex<double>;

}  // namespace element

template <class T>
constexpr bool kIs16BitFloat =
    std::is_same_v<T, element::Half> || std::is_same_v<T, element::BFloat16>;

template <class T>
constexpr bool kIsComplex =
    std::is_same_v<T, element::ComplexFloat> || std::is_same_v<T, element::ComplexDouble>;

template <class T>
struct LaneFor {
  using type = std::conditional_t<kIs16BitFloat<T>, uint16_t, T>;
};
template <class Part>
struct LaneFor<element::Complex<Part>> {
  using type = Part;
};

// A vector of elements of type T.
template <class T>
using Elements = Vec<typename LaneFor<T>::type>;

template <class T, int bytes = kBytes>
DIVV3_INLINE auto repeat_element(const char* source) {
  using V = Vec<typename LaneFor<T>::type, bytes>;
  if constexpr (kIsComplex<T>) {
    const T value = load<T>(source);
    return alternate<V>(value.real, value.imaginary);
  } else {
    return splat<V>(load<LaneOf<V>>(source));
  }
}

// Every divider gives both. The compiler drops the one that is not used.
template <class V>
struct QuotientAndRemainder {
  V quotient, remainder;
};

// Calls `function` with a value of the element's type.
template <class Function>
DIVV3_INLINE auto with_type(Element kind, Function function) {
#define DIVV3_CASE(name) \
  case Element::name: return function(element::name{});
  switch (kind) { DIVV3_DTYPES(DIVV3_CASE) }
#undef DIVV3_CASE
  __builtin_unreachable();
}

// Calls `function` with a value of some type of that size.
template <class Function>
DIVV3_INLINE auto with_size(int size, Function function) {
  switch (size) {
    case 1: return function(uint8_t{});
    case 2: return function(uint16_t{});
    case 4: return function(uint32_t{});
    case 8: return function(uint64_t{});
    default: return function(element::ComplexDouble{});
  }
}

}  // namespace
}  // namespace divv3::kernels
