// The AVX-512 kernels for a processor that has only AVX2. It takes the place of kernels/avx2.cpp.
//
// The compiler splits the 64-byte vector operators by itself. Each intrinsic becomes a loop over
// its lanes, or two AVX2 instructions. This shows values, and is no AVX-512 processor.
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "cpu/kernels/target.h"

namespace model {

template <class T, int kSize = 64>
using Vector __attribute__((vector_size(kSize))) = T;
using Floats = Vector<float>;
using Doubles = Vector<double>;
using Bits = Vector<long long>;

template <class V>
constexpr int kLanes = sizeof(V) / sizeof(V{}[0]);

// Not inlined, or the kernels would take many minutes to compile.
template <class Result, class Function, class... Operands>
[[gnu::noinline]] Result by_lane(Function function, Operands... operands) {
  Result result;
  for (int lane = 0; lane < kLanes<Result>; ++lane) result[lane] = function(operands[lane]...);
  return result;
}

template <class Half, class Whole>
Half half_of(Whole whole, int which) {
  Half half;
  std::memcpy(&half, reinterpret_cast<char*>(&whole) + which * sizeof half, sizeof half);
  return half;
}

template <class Whole, class Half>
Whole with_half(Whole whole, Half half, int which) {
  std::memcpy(reinterpret_cast<char*>(&whole) + which * sizeof half, &half, sizeof half);
  return whole;
}

template <class Whole, class Half>
Whole joined(Half low, Half high) {
  return with_half(with_half(Whole{}, low, 0), high, 1);
}

template <class Function>
[[gnu::noinline]] Bits by_half(Function function, Bits a, Bits b) {
  return joined<Bits>(function(half_of<__m256i>(a, 0), half_of<__m256i>(b, 0)),
                      function(half_of<__m256i>(a, 1), half_of<__m256i>(b, 1)));
}

template <class V>
V rounded(V values, int control) {
  return by_lane<V>(
      [=](double value) {
        switch (control & ~_MM_FROUND_NO_EXC) {
          case _MM_FROUND_TO_NEG_INF: return std::floor(value);
          case _MM_FROUND_TO_POS_INF: return std::ceil(value);
          case _MM_FROUND_TO_ZERO: return std::trunc(value);
          default: return __builtin_roundeven(value);
        }
      },
      values);
}

// A NaN, or a value out of range, gives the lowest integer.
template <class Integer, class V>
Bits to_integers(V values, int control) {
  constexpr Integer kLowest = std::numeric_limits<Integer>::min();
  const auto convert = [](double whole) {
    return whole >= double(kLowest) && whole < -double(kLowest) ? Integer(whole) : kLowest;
  };
  return (Bits)by_lane<Vector<Integer>>(convert, rounded(values, control));
}

template <class V>
V fused(V a, V b, V c) {
  return by_lane<V>([](auto x, auto y, auto z) { return std::fma(x, y, z); }, a, b, c);
}

// The instruction promises an error below 2^-14. This is nearly that far off, up or down.
inline Floats reciprocal_estimate(Floats values) {
  const auto estimate = [](float value) {
    const double error = std::popcount(std::bit_cast<uint32_t>(value)) % 2 ? 0x1.fp-15 : -0x1.fp-15;
    return (1 + error) / value;
  };
  return by_lane<Floats>(estimate, values);
}

template <class V, class Test>
[[gnu::noinline]] unsigned mask_of(Test test, V a, V b) {
  unsigned mask = 0;
  for (int lane = 0; lane < kLanes<V>; ++lane) mask |= unsigned(test(a[lane], b[lane])) << lane;
  return mask;
}

template <int kPredicate, class V>
unsigned compared(V a, V b) {
  static_assert(kPredicate == _CMP_NLT_UQ);
  return mask_of([](auto x, auto y) { return !(x < y); }, a, b);
}

inline Bits permuted(Bits order, Bits values) { return __builtin_shuffle(values, order); }

inline Floats from_float16(__m256i halves) {
  return joined<Floats>(_mm256_cvtph_ps(half_of<__m128i>(halves, 0)),
                        _mm256_cvtph_ps(half_of<__m128i>(halves, 1)));
}

template <int kControl>
__m256i to_float16(Floats values) {
  return joined<__m256i>(_mm256_cvtps_ph(half_of<__m256>(values, 0), kControl),
                         _mm256_cvtps_ph(half_of<__m256>(values, 1), kControl));
}

}  // namespace model

// An intrinsic that is missing here fails to compile.
#define BY_HALF(intrinsic, a, b) \
  model::by_half([](__m256i x, __m256i y) { return intrinsic(x, y); }, a, b)
#define _mm512_roundscale_ps model::rounded
#define _mm512_roundscale_pd model::rounded
#define _mm512_fmadd_ps model::fused
#define _mm512_fmadd_pd model::fused
#define _mm512_rcp14_ps model::reciprocal_estimate
#define _mm512_cvt_roundps_epi32 model::to_integers<int32_t>
#define _mm512_cvt_roundpd_epi64 model::to_integers<int64_t>
#define _mm512_cvttps_epi32(a) model::to_integers<int32_t>(a, _MM_FROUND_TO_ZERO)
#define _mm512_test_epi64_mask(a, b) \
  model::mask_of<model::Bits>([](auto x, auto y) { return (x & y) != 0; }, a, b)
#define _mm512_cmp_ps_mask(a, b, predicate) model::compared<predicate>(a, b)
#define _mm512_cmp_pd_mask(a, b, predicate) model::compared<predicate>(a, b)
#define _mm512_cvtps_pd(a) __builtin_convertvector(a, model::Doubles)
#define _mm512_cvtpd_ps(a) __builtin_convertvector(a, __v8sf)
#define _mm512_cvtph_ps model::from_float16
#define _mm512_cvtps_ph(a, control) model::to_float16<control>(a)
#define _mm512_castps512_ps256(a) model::half_of<__v8sf>(a, 0)
#define _mm512_castsi512_si256(a) model::half_of<__v4di>(a, 0)
#define _mm512_castps256_ps512(a) model::with_half(model::Floats{}, a, 0)
#define _mm512_castsi256_si512(a) model::with_half(model::Bits{}, a, 0)
#define _mm512_extractf32x8_ps model::half_of<__v8sf>
#define _mm512_extracti64x4_epi64 model::half_of<__v4di>
#define _mm512_insertf32x8 model::with_half
#define _mm512_inserti64x4 model::with_half
#define _mm512_mulhi_epu16(a, b) BY_HALF(_mm256_mulhi_epu16, a, b)
#define _mm512_mul_epu32(a, b) BY_HALF(_mm256_mul_epu32, a, b)
#define _mm512_packs_epi16(a, b) BY_HALF(_mm256_packs_epi16, a, b)
#define _mm512_permutexvar_epi64 model::permuted

#define asm(...) a *= b  // the one use is multiply_low's vpmullq
#include "cpu/simd/avx512.h"
#undef asm

#include "cpu/kernels/table.h"

const divv3::kernels::Kernels divv3::kernels::kAvx2 = table("avx512");
