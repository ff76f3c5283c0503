// Runs a functor along a row, for any length, with either operand repeated.
#pragma once

#include "cpu/kernels/functors.h"
#include "cpu/kernels/repeated_divisor.h"

namespace divv3::kernels {
namespace {

#define DIVV3_INLINE_LAMBDA __attribute__((always_inline))

// Fills a row of at least one vector. `compute(i)` gives the vector that starts at element i.
// The last vector overlaps the one before it, so there is no second formula for a tail. It is
// computed first, because `out` may be an input.
template <int out_size, class Compute>
DIVV3_INLINE void fill_row(const Row& row, Compute compute) {
  constexpr int64_t step = kBytes / out_size;
  char* const out = row.out;
  const int64_t last = row.count - step;
  const U8 ending = (U8)compute(last);
  if (row.stream) {
    for (int64_t i = 0; i < last; i += step) stream(out + i * out_size, (U8)compute(i));
    stream_fence();
  } else {
#pragma GCC unroll 2
    for (int64_t i = 0; i < last; i += step) store(out + i * out_size, compute(i));
  }
  store(out + last * out_size, ending);
}

template <class T>
DIVV3_INLINE auto reader(const char* data) {
  return [data](int64_t i) DIVV3_INLINE_LAMBDA { return load<Elements<T>>(data + i * sizeof(T)); };
}

template <class T>
DIVV3_INLINE auto repeater(const char* data) {
  return [value = repeat_element<T>(data)](int64_t) DIVV3_INLINE_LAMBDA { return value; };
}

// Packs `vectors` masks of T, from element i on, into one.
template <class T, int vectors, class Compute>
DIVV3_INLINE U8 packed_masks(Compute& compute, int64_t i) {
  if constexpr (vectors == 1) {
    return (U8)compute(i);
  } else {
    return pack_masks(packed_masks<T, vectors / 2>(compute, i),
                      packed_masks<T, vectors / 2>(compute, i + vectors / 2 * kLanes<T>));
  }
}

template <class T, class Functor, class Left, class Right>
DIVV3_INLINE bool apply_along(const Row& row, Left left, Right right) {
  BitsOf<Elements<T>> zeros{};
  auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA {
    const Elements<T> second = right(i);
    if constexpr (Functor::kRefusesZero) zeros |= second == 0;
    return Functor::apply(left(i), second);
  };
  if constexpr (Functor::kGivesMask) {
    fill_row<1>(row, [&](int64_t i) DIVV3_INLINE_LAMBDA {
      return packed_masks<T, sizeof(T)>(compute, i) & 1;
    });
  } else {
    fill_row<sizeof(T)>(row, compute);
  }
  return !any(zeros);
}

// A row with one right operand. Functors that gain from knowing it in advance specialise this.
template <class T, class Functor>
struct RepeatedRight {
  static bool run(const Row& row) {
    return apply_along<T, Functor>(row, reader<T>(row.left), repeater<T>(row.right));
  }
};

template <class T, Arithmetic how>
struct RepeatedRight<T, Divide<T, how>> {
  template <bool negative>
  static void multiply_and_shift(const Row& row, T value) {
    const RepeatedDivisor<T, how == Arithmetic::Floor, negative> divisor(value);
    fill_row<sizeof(T)>(row, [divisor, left = reader<T>(row.left)](int64_t i)
                                 DIVV3_INLINE_LAMBDA { return divisor.divide(left(i)); });
  }

  static bool run(const Row& row) {
    if constexpr (std::is_integral_v<T>) {
      const T value = load<T>(row.right);
      if (value == 0) return false;
      if (value > 0) {
        multiply_and_shift<false>(row, value);
      } else if constexpr (std::is_signed_v<T>) {
        multiply_and_shift<true>(row, value);
      }
      return true;
    } else if constexpr (kIs16BitFloat<T>) {
      F32 value = row.repeated == Repeated::RightAsFloat
                      ? repeat_element<float>(row.right)
                      : T::widen(repeat_element<T>(row.right)).low;
      // BFloat16::round could carry out of a NaN's lower half.
      value = value == value ? value : splat<F32>(__builtin_nanf(""));
      fill_row<sizeof(T)>(row, [value, left = reader<T>(row.left)](int64_t i) DIVV3_INLINE_LAMBDA {
        return divide_16_bit_floats<T, how>(left(i), {value, value});
      });
      return true;
    } else {
      return apply_along<T, Divide<T, how>>(row, reader<T>(row.left), repeater<T>(row.right));
    }
  }
};

template <class T, class Functor>
__attribute__((noinline)) bool run_vectors(const Row& row) {
  switch (row.repeated) {
    case Repeated::Neither:
      return apply_along<T, Functor>(row, reader<T>(row.left), reader<T>(row.right));
    case Repeated::Left:
      return apply_along<T, Functor>(row, repeater<T>(row.left), reader<T>(row.right));
    default: return RepeatedRight<T, Functor>::run(row);
  }
}

// A row shorter than a vector is padded with its first elements, which adds no zero divisor.
template <class T, int out_size>
__attribute__((noinline)) bool run_padded(const Row& row, RowKernel kernel) {
  constexpr int vectors = sizeof(T) / out_size;
  Elements<T> left[vectors], right[vectors];
  U8 out;
  const auto padded = [&](Elements<T>* buffer, const char* source) {
    for (int i = 0; i < vectors; ++i) buffer[i] = repeat_element<T>(source);
    __builtin_memcpy(buffer, source, row.count * sizeof(T));
    return reinterpret_cast<const char*>(buffer);
  };
  const bool left_repeats = row.repeated == Repeated::Left;
  const bool right_repeats = !left_repeats && row.repeated != Repeated::Neither;
  const bool no_zero =
      kernel({reinterpret_cast<char*>(&out), left_repeats ? row.left : padded(left, row.left),
              right_repeats ? row.right : padded(right, row.right), kBytes / out_size, row.repeated,
              false});
  __builtin_memcpy(row.out, &out, row.count * out_size);
  return no_zero;
}

// Streaming stores need an aligned address, so the elements before the first one go apart.
bool run_streaming(Row row, RowKernel kernel, int64_t in_size, int64_t out_size) {
  const int64_t gap = -reinterpret_cast<uintptr_t>(row.out) % 64;
  const int64_t head =
      gap % out_size == 0 && gap / out_size < row.count ? gap / out_size : row.count;
  const bool no_zero = kernel({row.out, row.left, row.right, head, row.repeated, false});
  row.out += head * out_size;
  if (row.repeated != Repeated::Left) row.left += head * in_size;
  if (row.repeated == Repeated::Left || row.repeated == Repeated::Neither)
    row.right += head * in_size;
  row.count -= head;
  return kernel(row) && no_zero;
}

template <class T, class Functor>
bool run_row(const Row& row) {
  constexpr int out_size = Functor::kGivesMask ? 1 : sizeof(T);
  if (row.count < kBytes / out_size) {
    return row.count == 0 || run_padded<T, out_size>(row, run_vectors<T, Functor>);
  }
  if (row.stream && reinterpret_cast<uintptr_t>(row.out) % 64 != 0) {
    return run_streaming(row, run_row<T, Functor>, sizeof(T), out_size);
  }
  return run_vectors<T, Functor>(row);
}

}  // namespace
}  // namespace divv3::kernels
