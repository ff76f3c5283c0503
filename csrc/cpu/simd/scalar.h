// For any processor: no intrinsics, and lane by lane where the language has no operator.
#pragma once

#define DIVV3_VECTOR_BYTES 16
#include "cpu/simd/vector.h"

namespace divv3::simd {
namespace {

template <class V, class Function>
DIVV3_INLINE V each_lane(Function function) {
  V result{};
  for (int lane = 0; lane < kLanes<LaneOf<V>>; ++lane) result[lane] = function(lane);
  return result;
}

template <class V>
DIVV3_INLINE V nearest(V value) {
  // From here on every float is an integer, so adding it rounds the fraction away.
  const V whole = splat<V>(sizeof(LaneOf<V>) == 4 ? 0x1p23 : 0x1p52);
  const V magnitude = abs(value);
  return magnitude < whole ? with_sign(abs(magnitude + whole - whole), value) : value;
}
template <class V>
DIVV3_INLINE V floor(V value) {
  const V rounded = nearest(value);
  return rounded > value ? rounded - 1 : rounded;
}
template <class V>
DIVV3_INLINE V ceil(V value) {
  return -floor(-value);
}
template <class V>
DIVV3_INLINE V trunc(V value) {
  return with_sign(floor(abs(value)), value);
}
DIVV3_INLINE F32 fma(F32 a, F32 b, F32 c) {
  return each_lane<F32>([&](int lane) { return __builtin_fmaf(a[lane], b[lane], c[lane]); });
}
DIVV3_INLINE F64 fma(F64 a, F64 b, F64 c) {
  return each_lane<F64>([&](int lane) { return __builtin_fma(a[lane], b[lane], c[lane]); });
}
DIVV3_INLINE F32 reciprocal_estimate(F32 value) { return 1 / value; }

constexpr bool kHas64BitArithmetic = false;
DIVV3_INLINE I32 trunc_to_int(F32 value) {
  return __builtin_convertvector(abs(value) < 0x1p31f ? value : splat<F32>(-0x1p31f), I32);
}
DIVV3_INLINE I32 nearest_to_int(F32 value) { return trunc_to_int(nearest(value)); }
DIVV3_INLINE I32 floor_to_int(F32 value) { return trunc_to_int(floor(value)); }

template <class V>
DIVV3_INLINE bool any(V mask) {
  return (((U64)mask)[0] | ((U64)mask)[1]) != 0;
}
template <class V>
DIVV3_INLINE bool all_less(V a, V b) {
  return !any(~(a < b));
}

DIVV3_INLINE Pair<F64> widen(F32 value) {
  return {F64{value[0], value[1]}, F64{value[2], value[3]}};
}
DIVV3_INLINE F32 narrow(F64 low, F64 high) {
  return F32{float(low[0]), float(low[1]), float(high[0]), float(high[1])};
}

// float16's exponent bias is 112 less than float's, and its fraction 13 bits shorter.
DIVV3_INLINE F32 half_to_float(U32 half) {
  const U32 magnitude = half & 0x7FFF;
  const U32 subnormal = (U32)(__builtin_convertvector((I32)magnitude, F32) * 0x1p-24f);
  const U32 normal = (magnitude << 13) + (112 << 23);
  const U32 special = magnitude << 13 | 0x7F800000;
  return (F32)((magnitude < 0x0400   ? subnormal
                : magnitude < 0x7C00 ? normal
                                     : special) |
               (half ^ magnitude) << 16);
}
DIVV3_INLINE U32 float_to_half(F32 value) {
  const U32 magnitude = (U32)abs(value);
  // A subnormal counts steps of 2^-24. Each operation is exact, so the rounding mode has no say.
  const F32 steps = abs(value) * 0x1p24f;
  const I32 whole = trunc_to_int(steps);
  const F32 fraction = steps - to_float<F32>(whole);
  const U32 subnormal = (U32)whole - (U32)((fraction > 0.5f) | ((fraction == 0.5f) & -(whole & 1)));
  const U32 normal = (magnitude - (112 << 23) + 0x0FFF + (magnitude >> 13 & 1)) >> 13;
  const U32 special =
      magnitude > 0x7F800000 ? (magnitude >> 13 & 0x03FF) | 0x7E00 : splat<U32>(0x7C00);
  const U32 half = magnitude < (113 << 23) ? subnormal : magnitude < (143 << 23) ? normal : special;
  return half | ((U32)value ^ magnitude) >> 16;
}
DIVV3_INLINE Pair<F32> widen_half(U16 value) {
  return {half_to_float((U32)shuffle<Zip<0>>(value, U16{})),
          half_to_float((U32)shuffle<Zip<1>>(value, U16{}))};
}
DIVV3_INLINE U16 narrow_half(F32 low, F32 high) {
#ifdef __aarch64__  // where PyTorch narrows by the rounding mode
  return each_lane<U16>([&](int lane) {
    const __fp16 half = (lane < 4 ? low : high)[lane % 4];
    return load<uint16_t>(&half);
  });
#else
  const U32 halves[] = {float_to_half(low), float_to_half(high)};
  return each_lane<U16>([&](int lane) { return halves[lane / 4][lane % 4]; });
#endif
}

DIVV3_INLINE U16 multiply_high(U16 a, U16 b) {
  return each_lane<U16>([&](int lane) { return uint32_t{a[lane]} * b[lane] >> 16; });
}
DIVV3_INLINE U64 multiply_low_halves(U64 a, U64 b) { return (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF); }

DIVV3_INLINE U8 pack_masks(U8 low, U8 high) { return shuffle<EvenLanes>(low, high); }

}  // namespace
}  // namespace divv3::simd
