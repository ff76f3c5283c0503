#pragma once

#include <immintrin.h>

#define DIVV3_VECTOR_BYTES 32
#include "cpu/simd/vector.h"

namespace divv3::simd {
namespace {

constexpr int kToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
constexpr int kDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
constexpr int kUp = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
constexpr int kToZero = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;

DIVV3_INLINE F32 floor(F32 value) { return _mm256_round_ps(value, kDown); }
DIVV3_INLINE F64 floor(F64 value) { return _mm256_round_pd(value, kDown); }
DIVV3_INLINE F32 ceil(F32 value) { return _mm256_round_ps(value, kUp); }
DIVV3_INLINE F64 ceil(F64 value) { return _mm256_round_pd(value, kUp); }
DIVV3_INLINE F32 trunc(F32 value) { return _mm256_round_ps(value, kToZero); }
DIVV3_INLINE F64 trunc(F64 value) { return _mm256_round_pd(value, kToZero); }
DIVV3_INLINE F32 nearest(F32 value) { return _mm256_round_ps(value, kToNearest); }
DIVV3_INLINE F64 nearest(F64 value) { return _mm256_round_pd(value, kToNearest); }
DIVV3_INLINE F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
DIVV3_INLINE F64 fma(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }
DIVV3_INLINE F32 reciprocal_estimate(F32 value) { return _mm256_rcp_ps(value); }

constexpr bool kHas64BitArithmetic = false;
DIVV3_INLINE I32 nearest_to_int(F32 value) { return (I32)_mm256_cvtps_epi32(value); }
DIVV3_INLINE I32 trunc_to_int(F32 value) { return (I32)_mm256_cvttps_epi32(value); }
DIVV3_INLINE I32 floor_to_int(F32 value) { return trunc_to_int(floor(value)); }

template <class V>
DIVV3_INLINE bool any(V mask) {
  return _mm256_movemask_epi8((__m256i)mask) != 0;
}
DIVV3_INLINE bool all_less(F32 a, F32 b) { return !any(_mm256_cmp_ps(a, b, _CMP_NLT_UQ)); }
DIVV3_INLINE bool all_less(F64 a, F64 b) { return !any(_mm256_cmp_pd(a, b, _CMP_NLT_UQ)); }

DIVV3_INLINE Pair<F64> widen(F32 value) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(value)),
          _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1))};
}
DIVV3_INLINE F32 narrow(F64 low, F64 high) {
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}
DIVV3_INLINE Pair<F32> widen_half(U16 value) {
  return {_mm256_cvtph_ps(_mm256_castsi256_si128((__m256i)value)),
          _mm256_cvtph_ps(_mm256_extracti128_si256((__m256i)value, 1))};
}
DIVV3_INLINE U16 narrow_half(F32 low, F32 high) {
  return (U16)_mm256_set_m128i(_mm256_cvtps_ph(high, kToNearest), _mm256_cvtps_ph(low, kToNearest));
}

DIVV3_INLINE U16 multiply_high(U16 a, U16 b) {
  return (U16)_mm256_mulhi_epu16((__m256i)a, (__m256i)b);
}
DIVV3_INLINE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

// A blend takes three steps on recent Intel cores.
DIVV3_INLINE U8 times_sign(U8 value, Vec<int8_t> signs) {
  return (U8)_mm256_sign_epi8((__m256i)value, (__m256i)signs);
}
DIVV3_INLINE U16 times_sign(U16 value, Vec<int16_t> signs) {
  return (U16)_mm256_sign_epi16((__m256i)value, (__m256i)signs);
}
DIVV3_INLINE U32 times_sign(U32 value, I32 signs) {
  return (U32)_mm256_sign_epi32((__m256i)value, (__m256i)signs);
}
DIVV3_INLINE U64 times_sign(U64 value, I64 signs) {
  return (value ^ (U64)(signs < 0)) - (U64)(signs < 0);
}

// Each half of the vector is packed by itself, since crossing them is slow on some processors.
DIVV3_INLINE U8 pack_masks(U8 low, U8 high) {
  return (U8)_mm256_packs_epi16((__m256i)low, (__m256i)high);
}

// Each half then has one piece of every mask, so the pieces of the two are zipped.
template <int masks>
DIVV3_INLINE U8 masks_in_order(U8 packed) {
  const __m256i bits = (__m256i)packed;
  if constexpr (masks == 2) return (U8)_mm256_permute4x64_epi64(bits, 0xD8);
  if constexpr (masks == 4)
    return (U8)_mm256_permutevar8x32_epi32(bits, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  if constexpr (masks == 8) {
    const __m128i zip = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    return (U8)_mm256_shuffle_epi8(_mm256_permute4x64_epi64(bits, 0xD8),
                                   _mm256_set_m128i(zip, zip));
  }
  return packed;
}

}  // namespace
}  // namespace divv3::simd
