// The kernels of the instruction set whose header was included before this one.
#pragma once

#include "cpu/kernels/copies.h"
#include "cpu/kernels/gradients.h"
#include "cpu/kernels/rows.h"

namespace divv3::kernels {
namespace {

template <class T>
RowKernel row_kernel_for(Arithmetic arithmetic) {
  using A = Arithmetic;
  if constexpr (kIsComplex<T>) {
    return arithmetic == A::Real ? run_row<T, Divide<T, A::Real>> : nullptr;
  } else {
    // Integers have no real quotient and one floor, which without a sign is also their trunc.
    constexpr bool integer = std::is_integral_v<T>;
    constexpr A floor = std::is_unsigned_v<T> ? A::Trunc : A::Floor;
    switch (arithmetic) {
      case A::Real: return run_row<T, Divide<T, integer ? A::Trunc : A::Real>>;
      case A::Trunc: return run_row<T, Divide<T, A::Trunc>>;
      case A::Floor: return run_row<T, Divide<T, floor>>;
      case A::PythonFloor: return run_row<T, Divide<T, integer ? floor : A::PythonFloor>>;
      case A::Greater: return run_row<T, IsGreater<T>>;
    }
    return nullptr;
  }
}

RowKernel row_kernel(Element kind, Arithmetic arithmetic) {
  return with_type(kind,
                   [&](auto element) { return row_kernel_for<decltype(element)>(arithmetic); });
}

template <class T>
bool has_zero_of(const char* data, int64_t count) {
  int64_t i = 0;
  BitsOf<Vec<T>> zeros{};
#pragma GCC unroll 4
  for (; i + kLanes<T> <= count; i += kLanes<T>) zeros |= load<Vec<T>>(data + i * sizeof(T)) == 0;
  bool found = any(zeros);
  for (; i < count; ++i) found |= load<T>(data + i * sizeof(T)) == 0;
  return found;
}

bool has_zero(const char* data, int64_t count, int size) {
  return with_size(size, [&](auto element) {
    if constexpr (std::is_integral_v<decltype(element)>)
      return has_zero_of<decltype(element)>(data, count);
    return false;
  });
}

constexpr Kernels table(const char* name) {
  return {name, row_kernel, has_zero, gather, scatter, flip_signs, gradients, accumulate};
}

}  // namespace
}  // namespace divv3::kernels
