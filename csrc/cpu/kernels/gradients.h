// The backward pass of real division, g / y and -g * (x / y) / y, and the sums of their terms.
// cpu/gradients.cpp runs it over tensors.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

template <class V>
DIVV3_INLINE V for_the_divisor(V grad, V dividend, V divisor, bool is_term) {
  const V product = -grad * (dividend / divisor);
  return is_term ? product : product / divisor;
}

template <class T>
DIVV3_INLINE void store_widened(GradientRow::Target target, int64_t i, Pair<F32> wide) {
  if (!target.is_term) return store(target.data + i * sizeof(T), T::narrow(wide.low, wide.high));
  store(target.data + i * sizeof(float), T::in_order(wide));
}

template <class T>
DIVV3_INLINE void gradients_of_vector(const GradientRow& row, int64_t i, Elements<T> divisor) {
  const auto grad = load<Elements<T>>(row.grad + i * sizeof(T));
  const auto dividend = load<Elements<T>>(row.dividend + i * sizeof(T));
  const GradientRow::Target &first = row.for_dividend, &second = row.for_divisor;
  if constexpr (kIs16BitFloat<T>) {
    const Pair<F32> g = T::widen(grad), x = T::widen(dividend), y = T::widen(divisor);
    if (first.data) store_widened<T>(first, i, {g.low / y.low, g.high / y.high});
    store_widened<T>(second, i,
                     {for_the_divisor(g.low, x.low, y.low, second.is_term),
                      for_the_divisor(g.high, x.high, y.high, second.is_term)});
  } else {
    if (first.data) store(first.data + i * sizeof(T), grad / divisor);
    store(second.data + i * sizeof(T), for_the_divisor(grad, dividend, divisor, second.is_term));
  }
}

// A row that is shorter than a vector goes through buffers.
template <class T>
void gradients_of_short_row(const GradientRow& row) {
  char inputs[3][kBytes] = {}, outputs[2][2 * kBytes];
  __builtin_memcpy(inputs[0], row.grad, row.count * sizeof(T));
  __builtin_memcpy(inputs[1], row.dividend, row.count * sizeof(T));
  if (!row.divisor_repeats) __builtin_memcpy(inputs[2], row.divisor, row.count * sizeof(T));
  const GradientRow::Target targets[] = {row.for_dividend, row.for_divisor};
  const GradientRow padded{inputs[0],
                           inputs[1],
                           nullptr,
                           {outputs[0], targets[0].is_term},
                           {outputs[1], targets[1].is_term},
                           kLanes<T>,
                           row.divisor_repeats};
  gradients_of_vector<T>(
      padded, 0,
      row.divisor_repeats ? repeat_element<T>(row.divisor) : load<Elements<T>>(inputs[2]));
  for (int i = 0; i < 2; ++i) {
    const int64_t size = targets[i].is_term ? sizeof(float) : sizeof(T);
    if (targets[i].data) __builtin_memcpy(targets[i].data, outputs[i], row.count * size);
  }
}

// It takes a copy of the row, so that the compiler knows that no store changes it.
template <class T>
void gradients_of_row(const GradientRow row) {
  if (row.count < kLanes<T>) return gradients_of_short_row<T>(row);
  const auto for_each_vector = [&](auto divisor_at) DIVV3_INLINE_LAMBDA {
    const int64_t last = row.count - kLanes<T>;
    for (int64_t i = 0; i < last; i += kLanes<T>) gradients_of_vector<T>(row, i, divisor_at(i));
    gradients_of_vector<T>(row, last, divisor_at(last));
  };
  if (row.divisor_repeats) {
    for_each_vector([y = repeat_element<T>(row.divisor)](int64_t)
                        DIVV3_INLINE_LAMBDA { return y; });
  } else {
    for_each_vector([&](int64_t i) DIVV3_INLINE_LAMBDA {
      return load<Elements<T>>(row.divisor + i * sizeof(T));
    });
  }
}

// Sums floats in float64. Two vectors at a time keep the additions from waiting for each other.
class RunningSum {
 public:
  DIVV3_INLINE void add(Pair<F32> terms) {
    const Pair<F64> low = widen(terms.low), high = widen(terms.high);
    sums_.low += low.low + high.low;
    sums_.high += low.high + high.high;
  }

  DIVV3_INLINE double total() const {
    const F64 both = sums_.low + sums_.high;
    double total = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes<double>; ++lane) total += both[lane];
    return total;
  }

 private:
  Pair<F64> sums_{};
};

constexpr int64_t kPairLanes = 2 * kLanes<float>;

template <class T>
DIVV3_INLINE Pair<F32> load_pair(const char* data, int64_t i) {
  const char* const first = data + i * sizeof(T);
  if constexpr (kIs16BitFloat<T>) {
    return T::widen(load<U16>(first));
  } else {
    return load_both<F32>(first);
  }
}

template <class T>
DIVV3_INLINE void store_pair(char* data, int64_t i, Pair<F32> values) {
  char* const first = data + i * sizeof(T);
  if constexpr (kIs16BitFloat<T>) {
    store(first, T::narrow(values.low, values.high));
  } else {
    store(first, values);
  }
}

DIVV3_INLINE double sum_of(const float* terms, int64_t count) {
  const int64_t in_pairs = count & -kPairLanes;
  double total = 0;
  if (in_pairs > 0) {
    RunningSum sum;
    for (int64_t i = 0; i < in_pairs; i += kPairLanes)
      sum.add(load_pair<float>(reinterpret_cast<const char*>(terms), i));
    total = sum.total();
  }
  for (int64_t i = in_pairs; i < count; ++i) total += terms[i];
  return total;
}

DIVV3_INLINE void add_to(char* sum, double term) { store(sum, load<double>(sum) + term); }

// Writes the dividend's gradient for `count` elements, and gives the sum of the divisor's terms.
// `by_y` divides a dividend.
template <class T, class Divide>
DIVV3_INLINE double sum_while_dividing(const GradientRow& row, int64_t count, F32 y, Divide by_y) {
  RunningSum products;
  for (int64_t i = 0; i < count; i += kPairLanes) {
    const Pair<F32> g = load_pair<T>(row.grad, i), x = load_pair<T>(row.dividend, i);
    if (row.for_dividend.data) store_pair<T>(row.for_dividend.data, i, {g.low / y, g.high / y});
    products.add({g.low * by_y(x.low), g.high * by_y(x.high)});
  }
  return -products.total();
}

// A product with the rounded reciprocal, corrected once by its exact residual, is the rounded
// quotient (Markstein). That halves the divider's work. A moderate divisor and no tiny dividend
// rule out an underflow on the way, and an overflow shows in the sum.
DIVV3_INLINE bool try_sum_by_reciprocal(const GradientRow& row, int64_t count, F32 y, double& sum) {
  if (!(0x1p-40f < abs(y)[0] && abs(y)[0] < 0x1p40f)) return false;
  const F32 reciprocal = 1 / y;
  U32 least = ~U32{};
  sum = sum_while_dividing<float>(row, count, y, [&](F32 x) DIVV3_INLINE_LAMBDA {
    const U32 below = (U32)abs(x) - 1;  // a zero wraps around
    least = below < least ? below : least;
    const F32 estimate = x * reciprocal;
    return fma(fma(-estimate, y, x), reciprocal, estimate);
  });
  return sum - sum == 0 && !any(least < (U32)splat<F32>(0x1p-70f));
}

// For a repeated divisor, whose terms go straight into its sum.
template <class T>
void summed_gradients_of_row(const GradientRow row) {
  F32 y;
  if constexpr (kIs16BitFloat<T>) {
    y = T::widen(repeat_element<T>(row.divisor)).low;
  } else {
    y = repeat_element<T>(row.divisor);
  }
  const int64_t in_pairs = row.count & -kPairLanes, skipped = in_pairs * sizeof(T);
  double sum = 0;
  // 16-bit floats keep the other units busy, and the narrowest vectors may have no fma.
  constexpr bool kSparesTheDivider = !kIs16BitFloat<T> && kBytes > 16;
  if (in_pairs > 0 && !(kSparesTheDivider && try_sum_by_reciprocal(row, in_pairs, y, sum)))
    sum = sum_while_dividing<T>(row, in_pairs, y, [&](F32 x) DIVV3_INLINE_LAMBDA { return x / y; });
  if (in_pairs < row.count) {
    float terms[kPairLanes];
    char* const rest = row.for_dividend.data ? row.for_dividend.data + skipped : nullptr;
    gradients_of_row<T>({row.grad + skipped,
                         row.dividend + skipped,
                         row.divisor,
                         {rest, false},
                         {reinterpret_cast<char*>(terms), true},
                         row.count - in_pairs,
                         true});
    sum += sum_of(terms, row.count - in_pairs);
  }
  add_to(row.divisors_sum, sum);
}

void gradients(Element type, const GradientRow& row) {
  with_type(type, [&](auto element) {
    using T = decltype(element);
    if constexpr (kIs16BitFloat<T> || std::is_same_v<T, float>) {
      if (row.divisors_sum) return summed_gradients_of_row<T>(row);
    }
    if constexpr (kIs16BitFloat<T> || std::is_floating_point_v<T>) gradients_of_row<T>(row);
  });
}

void accumulate(const Block& given_sums, const Block& given_terms, int64_t columns, int64_t rows) {
  const Block sums = given_sums, terms = given_terms;
  const auto terms_of = [&](int64_t row) DIVV3_INLINE_LAMBDA {
    return reinterpret_cast<const float*>(row_of(terms, row));
  };
  if (sums.row_stride == 0 && columns < 16) {  // too narrow for vectors, so down each column
    for (int64_t column = 0; column < columns; ++column) {
      double even = 0, odd = 0;
      for (int64_t row = 1; row < rows; row += 2) {
        even += terms_of(row - 1)[column];
        odd += terms_of(row)[column];
      }
      if (rows % 2) even += terms_of(rows - 1)[column];
      add_to(sums.data + column * sums.column_stride, even + odd);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    char* const line = row_of(sums, row);
    const float* const row_terms = terms_of(row);
    if (sums.column_stride == 0) {
      add_to(line, sum_of(row_terms, columns));
      continue;
    }
    const int64_t in_vectors = sums.column_stride == sizeof(double) ? columns & -kLanes<float> : 0;
    for (int64_t column = 0; column < in_vectors; column += kLanes<float>) {
      char* const target = line + column * sizeof(double);
      const Pair<F64> wide = widen(load<F32>(row_terms + column));
      store(target, load<F64>(target) + wide.low);
      store(target + kBytes, load<F64>(target + kBytes) + wide.high);
    }
    for (int64_t column = in_vectors; column < columns; ++column)
      add_to(line + column * sums.column_stride, row_terms[column]);
  }
}

}  // namespace
}  // namespace divv3::kernels
