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
  const Pair<F32> ordered = T::in_order(wide);
  store(target.data + i * sizeof(float), ordered.low);
  store(target.data + i * sizeof(float) + kBytes, ordered.high);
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

void gradients(Element type, const GradientRow& row) {
  with_type(type, [&](auto element) {
    using T = decltype(element);
    if constexpr (kIs16BitFloat<T> || std::is_floating_point_v<T>) gradients_of_row<T>(row);
  });
}

// There are sixteen running sums on every instruction set, so that all of them round alike.
DIVV3_INLINE double sum_of(const float* terms, int64_t count) {
  constexpr int kRunning = 16;
  double total = 0;
  int64_t i = 0;
  if (count >= kRunning) {
    F64 running[kRunning / kLanes<double>] = {};
    for (; i + kRunning <= count; i += kRunning) {
#pragma GCC unroll 4
      for (int part = 0; part < kRunning / kLanes<float>; ++part) {
        const Pair<F64> wide = widen(load<F32>(terms + i + part * kLanes<float>));
        running[2 * part] += wide.low;
        running[2 * part + 1] += wide.high;
      }
    }
    double sums[kRunning];
#pragma GCC unroll 8
    for (int part = 0; part < kRunning / kLanes<double>; ++part)
      store(sums + part * kLanes<double>, running[part]);
#pragma GCC unroll 4
    for (int half = kRunning / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
    }
    total = sums[0];
  }
  for (; i < count; ++i) total += terms[i];
  return total;
}

DIVV3_INLINE void add_to(char* sum, double term) { store(sum, load<double>(sum) + term); }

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
