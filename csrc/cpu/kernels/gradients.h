// The backward pass of real division: g / y and -g * (x / y) / y, and their sums.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

template <class V, class Divisor>
DIVV3_INLINE V divisor_gradient(V grad, V dividend, Divisor divisor, bool is_term) {
  const V product = -grad * (dividend / divisor);
  return is_term ? product : product / divisor;
}

template <class T>
DIVV3_INLINE void store_gradient(GradientRow::Target target, int64_t i, Pair<F32> wide) {
  if (!target.is_term) return store(target.data + i * sizeof(T), T::narrow(wide.low, wide.high));
  store(target.data + i * sizeof(float), T::in_order(wide));
}

template <class T>
DIVV3_INLINE void gradient_vector(const GradientRow& row, int64_t i) {
  const auto grad = load<Elements<T>>(row.grad + i * sizeof(T));
  const auto dividend = load<Elements<T>>(row.dividend + i * sizeof(T));
  const auto divisor = row.divisor_repeats ? repeat_element<T>(row.divisor)
                                           : load<Elements<T>>(row.divisor + i * sizeof(T));
  const bool is_term = row.for_divisor.is_term;
  if constexpr (kIs16BitFloat<T>) {
    const Pair<F32> g = T::widen(grad), x = T::widen(dividend), y = T::widen(divisor);
    if (row.for_dividend.data)
      store_gradient<T>(row.for_dividend, i, {g.low / y.low, g.high / y.high});
    store_gradient<T>(row.for_divisor, i,
                      {divisor_gradient(g.low, x.low, y.low, is_term),
                       divisor_gradient(g.high, x.high, y.high, is_term)});
  } else {
    if (row.for_dividend.data) store(row.for_dividend.data + i * sizeof(T), grad / divisor);
    store(row.for_divisor.data + i * sizeof(T), divisor_gradient(grad, dividend, divisor, is_term));
  }
}

template <class T>
void gradient_row(const GradientRow row) {
  if (row.count >= kLanes<T>) {
    const int64_t last = row.count - kLanes<T>;
    for (int64_t i = 0; i < last; i += kLanes<T>) gradient_vector<T>(row, i);
    return gradient_vector<T>(row, last);
  }
  char inputs[3][kBytes] = {}, outputs[2][2 * kBytes];
  __builtin_memcpy(inputs[0], row.grad, row.count * sizeof(T));
  __builtin_memcpy(inputs[1], row.dividend, row.count * sizeof(T));
  __builtin_memcpy(inputs[2], row.divisor, (row.divisor_repeats ? 1 : row.count) * sizeof(T));
  const GradientRow::Target targets[] = {row.for_dividend, row.for_divisor};
  gradient_vector<T>({inputs[0],
                      inputs[1],
                      inputs[2],
                      {outputs[0], targets[0].is_term},
                      {outputs[1], targets[1].is_term},
                      kLanes<T>,
                      row.divisor_repeats},
                     0);
  for (int i = 0; i < 2; ++i) {
    const int64_t size = targets[i].is_term ? sizeof(float) : sizeof(T);
    if (targets[i].data) __builtin_memcpy(targets[i].data, outputs[i], row.count * size);
  }
}

// Sixteen running sums on every instruction set, so that all of them round alike.
// `terms(V{}, i)` gives the float or the vector at element i.
template <class Terms>
DIVV3_INLINE double sum_of(int64_t count, Terms terms) {
  constexpr int kRunning = 16;
  double total = 0;
  int64_t i = 0;
  if (count >= kRunning) {
    F64 running[kRunning / kLanes<double>] = {};
    for (; i + kRunning <= count; i += kRunning) {
#pragma GCC unroll 4
      for (int part = 0; part < kRunning / kLanes<float>; ++part) {
        const Pair<F64> wide = widen(terms(F32{}, i + part * kLanes<float>));
        running[2 * part] += wide.low;
        running[2 * part + 1] += wide.high;
      }
    }
    double sums[kRunning];
    __builtin_memcpy(sums, running, sizeof sums);
#pragma GCC unroll 4
    for (int half = kRunning / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
    }
    total = sums[0];
  }
  for (; i < count; ++i) total += terms(float{}, i);
  return total;
}

DIVV3_INLINE void add_to(char* sum, double term) { store(sum, load<double>(sum) + term); }

// The additions cost nothing while the divider is busy.
void sum_while_dividing(const GradientRow row) {
  const float divisor = load<float>(row.divisor);
  const auto terms = [&](auto kind, int64_t i) DIVV3_INLINE_LAMBDA {
    using V = decltype(kind);
    const int64_t offset = i * sizeof(float);
    const V grad = load<V>(row.grad + offset), dividend = load<V>(row.dividend + offset);
    if (row.for_dividend.data) store(row.for_dividend.data + offset, grad / divisor);
    return divisor_gradient(grad, dividend, divisor, true);
  };
  add_to(row.divisor_sum, sum_of(row.count, terms));
}

void gradients(Element kind, const GradientRow& row) {
  if (row.divisor_sum) return sum_while_dividing(row);
  with_type(kind, [&](auto element) {
    using T = decltype(element);
    if constexpr (kIs16BitFloat<T> || std::is_floating_point_v<T>) gradient_row<T>(row);
  });
}

void accumulate(const Block& sums, const float* terms, int64_t columns, int64_t rows) {
  if (sums.row_stride == 0 && columns < 16) {  // too narrow for vectors: sum down each column
    for (int64_t column = 0; column < columns; ++column) {
      double total = 0;
      for (int64_t row = 0; row < rows; ++row) total += terms[row * columns + column];
      add_to(sums.data + column * sums.column_stride, total);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row, terms += columns) {
    char* const line = row_of(sums, row);
    if (sums.column_stride == 0) {
      add_to(line, sum_of(columns, [terms](auto kind, int64_t i) DIVV3_INLINE_LAMBDA {
               return load<decltype(kind)>(terms + i);
             }));
      continue;
    }
    int64_t column = 0;
    for (; sums.column_stride == sizeof(double) && column + kLanes<float> <= columns;
         column += kLanes<float>) {
      char* const target = line + column * sizeof(double);
      const Pair<F64> wide = widen(load<F32>(terms + column));
      store(target, load<F64>(target) + wide.low);
      store(target + kBytes, load<F64>(target + kBytes) + wide.high);
    }
    for (; column < columns; ++column) add_to(line + column * sums.column_stride, terms[column]);
  }
}

void accumulate_runs(const Runs& sums, const float* terms, int64_t rows) {
  for (int64_t run = 0; run < sums.count; ++run) {
    const float* first = terms + run * sums.length;
    for (int64_t row = 0; row < rows; ++row, first += sums.count * sums.length) {
      char* const target = sums.data + row * sums.row_stride + sums.offsets[run];
      if (sums.repeats) {
        double total = 0;
        for (int64_t i = 0; i < sums.length; ++i) total += first[i];
        add_to(target, total);
      } else {
        for (int64_t i = 0; i < sums.length; ++i) add_to(target + i * sizeof(double), first[i]);
      }
    }
  }
}

}  // namespace
}  // namespace divv3::kernels
