// The conversions of type promotion: a tile at a time, or on the way into the divider.
#pragma once

#include "cpu/arithmetic/integer_division.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

template <class From, class To>
void convert_plain(char* __restrict to, const char* __restrict from, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    reinterpret_cast<To*>(to)[i] = reinterpret_cast<const From*>(from)[i];
}

// AVX2 cannot convert 64-bit integers. Narrower vectors would not repay these steps:
// 1. Above 2^40 in size, the lowest 11 bits lie below float32's rounding position, so only whether
//    they are zero matters. Folding that into bit 11 leaves at most 53 bits.
// 2. The double is then exact, and narrowing it is the one rounding.
template <class From>
constexpr bool kConvertsInHalves =
    std::is_same_v<From, int64_t> && !kHas64BitArithmetic && kBytes > 16;

DIVV3_INLINE F64 rounded_to_odd(U64 value) {
  const U64 dropped = (U64)((I64)((value + (uint64_t{1} << 40)) >> 41) > 0) >> 53;
  const Pair<F64> parts =
      as_two_doubles<int64_t>((value | ((value & dropped) + dropped)) & ~dropped);
  return masked(parts.high + parts.low, value != 0);  // a zero sum is -0 when rounding down
}

DIVV3_INLINE F32 longs_to_floats(const int64_t* longs) {
  return narrow(rounded_to_odd(load<U64>(longs)),
                rounded_to_odd(load<U64>(longs + kLanes<int64_t>)));
}

template <class From>
void widen_16_bit_floats(char* to, const char* from, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes<From> <= count; i += kLanes<From>)
    store(to + i * sizeof(float), From::in_order(From::widen(load<U16>(from + i * sizeof(From)))));
  if (i == count) return;
  U16 tail{};
  __builtin_memcpy(&tail, from + i * sizeof(From), (count - i) * sizeof(From));
  const Pair<F32> wide = From::in_order(From::widen(tail));
  __builtin_memcpy(to + i * sizeof(float), &wide, (count - i) * sizeof(float));
}

// Reads and writes whole vectors.
template <class To>
void narrow_to_16_bit_floats(char* to, const char* from, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes<To>) {
    const Pair<F32> wide = To::as_widened(load<Pair<F32>>(from + i * sizeof(float)));
    store(to + i * sizeof(To), To::narrow(wide.low, wide.high));
  }
}

// PyTorch too converts 16-bit floats by way of float32.
template <class From, class To>
void convert(char* to, const char* from, int64_t count) {
  if constexpr (!kIs16BitFloat<From> && !kIs16BitFloat<To>) {
    convert_plain<From, To>(to, from, count);
  } else if constexpr (std::is_same_v<To, float>) {
    widen_16_bit_floats<From>(to, from, count);
  } else {
    constexpr int64_t kChunk = 256;
    alignas(kBytes) float floats[kChunk] = {};
    char* const middle = reinterpret_cast<char*>(floats);
    for (int64_t i = 0; i < count; i += kChunk) {
      const int64_t length = count - i < kChunk ? count - i : kChunk;
      convert<From, float>(middle, from + i * sizeof(From), length);
      if constexpr (kIs16BitFloat<To>) {
        narrow_to_16_bit_floats<To>(to + i * sizeof(To), middle, length);
      } else {
        convert<float, To>(to + i * sizeof(To), middle, length);
      }
    }
  }
}

template <class From, class To>
constexpr bool promotes() {
  if (kIsComplex<From> || kIsComplex<To>) return false;
  if (std::is_integral_v<From> != std::is_integral_v<To>) return std::is_integral_v<From>;
  return sizeof(From) < sizeof(To);
}

Converter converter(Element from, Element to) {
  return with_type(from, [&](auto source) {
    return with_type(to, [](auto target) -> Converter {
      using From = decltype(source);
      using To = decltype(target);
      if constexpr (promotes<From, To>()) return convert<From, To>;
      return nullptr;
    });
  });
}

// The conversions cost nothing while the divider is busy.
template <class From>
bool divide_into_floats(const Rows& row) {
  float* const out = reinterpret_cast<float*>(row.out[0].data);
  const From* const left = reinterpret_cast<const From*>(row.left.data);
  const From* const right = reinterpret_cast<const From*>(row.right.data);
  const int64_t count = row.columns;
  int64_t first = 0;
  if constexpr (kConvertsInHalves<From>) {
    const bool repeats = row.right.column_stride == 0;
    for (; first + kLanes<float> <= count; first += kLanes<float>) {
      const F32 divisor =
          repeats ? repeat_element<float>(row.right.data) : longs_to_floats(right + first);
      store(out + first, longs_to_floats(left + first) / divisor);
    }
  }
  if (row.right.column_stride == 0) {
    const float divisor = load<float>(row.right.data);
#pragma omp simd
    for (int64_t i = first; i < count; ++i) out[i] = static_cast<float>(left[i]) / divisor;
  } else {
#pragma omp simd
    for (int64_t i = first; i < count; ++i)
      out[i] = static_cast<float>(left[i]) / static_cast<float>(right[i]);
  }
  return true;
}

RowKernel converting_divider(Element from) {
  return with_type(from, [](auto element) -> RowKernel {
    using From = decltype(element);
    if constexpr (std::is_integral_v<From> && (sizeof(From) <= 2 || std::is_same_v<From, int32_t> ||
                                               kConvertsInHalves<From> || kHas64BitArithmetic))
      return divide_into_floats<From>;
    return nullptr;
  });
}

}  // namespace
}  // namespace divv3::kernels
