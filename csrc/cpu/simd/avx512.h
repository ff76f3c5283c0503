// AVX-512 F, BW, DQ and VL, as in PyTorch.
#pragma once

#include <immintrin.h>

#define DIVV3_VECTOR_BYTES 64
#include "cpu/simd/vector.h"

namespace divv3::simd {
namespace {

constexpr int kToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
constexpr int kDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
constexpr int kUp = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
constexpr int kToZero = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;

DIVV3_INLINE F32 floor(F32 value) { return _mm512_roundscale_ps(value, kDown); }
DIVV3_INLINE F64 floor(F64 value) { return _mm512_roundscale_pd(value, kDown); }
DIVV3_INLINE F32 ceil(F32 value) { return _mm512_roundscale_ps(value, kUp); }
DIVV3_INLINE F64 ceil(F64 value) { return _mm512_roundscale_pd(value, kUp); }
DIVV3_INLINE F32 trunc(F32 value) { return _mm512_roundscale_ps(value, kToZero); }
DIVV3_INLINE F64 trunc(F64 value) { return _mm512_roundscale_pd(value, kToZero); }
DIVV3_INLINE F32 nearest(F32 value) { return _mm512_roundscale_ps(value, kToNearest); }
DIVV3_INLINE F64 nearest(F64 value) { return _mm512_roundscale_pd(value, kToNearest); }
DIVV3_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
DIVV3_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }
DIVV3_INLINE F32 reciprocal_estimate(F32 value) { return _mm512_rcp14_ps(value); }

constexpr bool kHas64BitArithmetic = true;
DIVV3_INLINE I32 nearest_to_int(F32 value) {
  return (I32)_mm512_cvt_roundps_epi32(value, kToNearest);
}
DIVV3_INLINE I64 nearest_to_int(F64 value) {
  return (I64)_mm512_cvt_roundpd_epi64(value, kToNearest);
}
DIVV3_INLINE I32 trunc_to_int(F32 value) { return (I32)_mm512_cvttps_epi32(value); }
DIVV3_INLINE I32 floor_to_int(F32 value) { return (I32)_mm512_cvt_roundps_epi32(value, kDown); }
DIVV3_INLINE I64 floor_to_int(F64 value) { return (I64)_mm512_cvt_roundpd_epi64(value, kDown); }

template <class V>
DIVV3_INLINE bool any(V mask) {
  return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask) != 0;
}
DIVV3_INLINE bool all_less(F32 a, F32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_NLT_UQ) == 0; }
DIVV3_INLINE bool all_less(F64 a, F64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_NLT_UQ) == 0; }

DIVV3_INLINE Pair<F64> widen(F32 value) {
  return {_mm512_cvtps_pd(_mm512_castps512_ps256(value)),
          _mm512_cvtps_pd(_mm512_extractf32x8_ps(value, 1))};
}
DIVV3_INLINE F32 narrow(F64 low, F64 high) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}
DIVV3_INLINE Pair<F32> widen_half(U16 value) {
  return {_mm512_cvtph_ps(_mm512_castsi512_si256((__m512i)value)),
          _mm512_cvtph_ps(_mm512_extracti64x4_epi64((__m512i)value, 1))};
}
DIVV3_INLINE U16 narrow_half(F32 low, F32 high) {
  return (U16)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(low, kToNearest)),
                                 _mm512_cvtps_ph(high, kToNearest), 1);
}

DIVV3_INLINE U16 multiply_high(U16 a, U16 b) {
  return (U16)_mm512_mulhi_epu16((__m512i)a, (__m512i)b);
}
DIVV3_INLINE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

// Sapphire Rapids makes this instruction wait for its destination, so that must be an operand.
// The second order is for -masm=intel, which puts the destination first.
DIVV3_INLINE U64 multiply_low(U64 a, U64 b) {
  asm("vpmullq {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "v"(b));
  return a;
}

DIVV3_INLINE U8 pack_masks(U8 low, U8 high) {
  return (U8)_mm512_permutexvar_epi64((__m512i)U64{0, 2, 4, 6, 1, 3, 5, 7},
                                      _mm512_packs_epi16((__m512i)low, (__m512i)high));
}

}  // namespace
}  // namespace divv3::simd
