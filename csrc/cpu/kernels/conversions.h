// The conversions of type promotion: a tile at a time, or on the way into the divider.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

template <class From, class To>
void convert_plain(char* __restrict to, const char* __restrict from, int64_t count) {
  To* const out = reinterpret_cast<To*>(to);
  const From* const in = reinterpret_cast<const From*>(from);
  if constexpr (std::is_same_v<From, int64_t> && !kHas64BitArithmetic) {
    // These convert one by one, and so short a loop runs at half speed if it crosses a cache line.
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) out[i] = in[i];
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = in[i];
  }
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
    const Pair<F32> wide = To::as_widened(load_both<F32>(from + i * sizeof(float)));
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
  if (row.right.column_stride == 0) {
    const float divisor = load<float>(right);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(left[i]) / divisor;
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i)
      out[i] = static_cast<float>(left[i]) / static_cast<float>(right[i]);
  }
  return true;
}

RowKernel converting_divider(Element from) {
  return with_type(from, [](auto element) -> RowKernel {
    using From = decltype(element);
    constexpr bool converts_in_vectors =
        sizeof(From) <= 2 || std::is_same_v<From, int32_t> || kHas64BitArithmetic;
    if constexpr (std::is_integral_v<From> && converts_in_vectors) return divide_into_floats<From>;
    return nullptr;
  });
}

}  // namespace
}  // namespace divv3::kernels
