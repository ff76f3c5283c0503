#pragma once

#include <arm_neon.h>
#include <sys/auxv.h>

#define DIVV3_NEON
#define DIVV3_VECTOR_BYTES 16
#include "cpu/simd/vector.h"

namespace divv3::simd {
namespace {

DIVV3_INLINE F32 floor(F32 value) { return vrndmq_f32(value); }
DIVV3_INLINE F64 floor(F64 value) { return vrndmq_f64(value); }
DIVV3_INLINE F32 ceil(F32 value) { return vrndpq_f32(value); }
DIVV3_INLINE F64 ceil(F64 value) { return vrndpq_f64(value); }
DIVV3_INLINE F32 trunc(F32 value) { return vrndq_f32(value); }
DIVV3_INLINE F64 trunc(F64 value) { return vrndq_f64(value); }
DIVV3_INLINE F32 nearest(F32 value) { return vrndnq_f32(value); }
DIVV3_INLINE F64 nearest(F64 value) { return vrndnq_f64(value); }
DIVV3_INLINE F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
DIVV3_INLINE F64 fma(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }

// The instruction's estimate has 8 bits, and Newton's step doubles them.
DIVV3_INLINE F32 reciprocal_estimate(F32 value) {
  const F32 estimate = vrecpeq_f32(value);
  return estimate * vrecpsq_f32(value, estimate);
}

// Without the divider, which on the Kunpeng 920 takes 24 cycles and blocks one of two pipes.
// Correcting by the remainder doubles the bits again.
DIVV3_INLINE F32 divide_whole(F32 a, F32 b) {
  const F32 reciprocal = reciprocal_estimate(b);
  const F32 quotient = a * reciprocal;
  return fma(fma(-quotient, b, a), reciprocal, quotient);
}

// Only on Armv9 cores, which are those with SVE2, do two 64-bit lanes divide sooner than scalars.
const bool kLanesBeatScalars = getauxval(AT_HWCAP2) & 2;  // HWCAP2_SVE2, which old systems lack

constexpr bool kHas64BitArithmetic = false;
DIVV3_INLINE I32 nearest_to_int(F32 value) { return vcvtnq_s32_f32(value); }
DIVV3_INLINE U32 nearest_to_unsigned(F32 value) { return vcvtnq_u32_f32(value); }
DIVV3_INLINE I32 trunc_to_int(F32 value) { return vcvtq_s32_f32(value); }
DIVV3_INLINE I32 floor_to_int(F32 value) { return vcvtmq_s32_f32(value); }

template <class V>
DIVV3_INLINE bool any(V mask) {
  return vmaxvq_u32((uint32x4_t)mask) != 0;
}
template <class V>
DIVV3_INLINE bool all_less(V a, V b) {
  return vminvq_u32((uint32x4_t)(a < b)) != 0;
}

DIVV3_INLINE Pair<F64> widen(F32 value) {
  return {vcvt_f64_f32(vget_low_f32(value)), vcvt_high_f64_f32(value)};
}
DIVV3_INLINE F32 narrow(F64 low, F64 high) { return vcvt_high_f32_f64(vcvt_f32_f64(low), high); }
DIVV3_INLINE Pair<F32> widen_half(U16 value) {
  return {vcvt_f32_f16(vget_low_f16((float16x8_t)value)), vcvt_high_f32_f16((float16x8_t)value)};
}
DIVV3_INLINE U16 narrow_half(F32 low, F32 high) {
  return (U16)vcvt_high_f16_f32(vcvt_f16_f32(low), high);
}

DIVV3_INLINE U16 multiply_high(U16 a, U16 b) {
  return vuzp2q_u16((uint16x8_t)vmull_u16(vget_low_u16(a), vget_low_u16(b)),
                    (uint16x8_t)vmull_high_u16(a, b));
}
DIVV3_INLINE U64 multiply_low_halves(U64 a, U64 b) { return vmull_u32(vmovn_u64(a), vmovn_u64(b)); }

DIVV3_INLINE U8 pack_masks(U8 low, U8 high) { return vuzp1q_u8(low, high); }

}  // namespace
}  // namespace divv3::simd
