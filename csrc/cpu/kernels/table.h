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
    return arithmetic == A::Real ? run_rows<T, DivideFloats<T, A::Real>> : nullptr;
  } else if (arithmetic == A::Greater) {
    return run_rows<T, IsGreater<T>>;
  } else if constexpr (std::is_integral_v<T>) {
    // Integers have no real quotient and one floor, which without a sign is also their trunc.
    constexpr A floor = std::is_unsigned_v<T> ? A::Trunc : A::Floor;
    const bool floors = arithmetic == A::Floor || arithmetic == A::PythonFloor;
    return floors ? run_rows<T, DivideIntegers<T, floor>>
                  : run_rows<T, DivideIntegers<T, A::Trunc>>;
  } else {
    switch (arithmetic) {
      case A::Real: return run_rows<T, DivideFloats<T, A::Real>>;
      case A::Trunc: return run_rows<T, DivideFloats<T, A::Trunc>>;
      case A::Floor: return run_rows<T, DivideFloats<T, A::Floor>>;
      default: return run_rows<T, DivideFloats<T, A::PythonFloor>>;
    }
  }
}

RowKernel row_kernel(Element kind, Arithmetic arithmetic) {
  return with_type(kind,
                   [&](auto element) { return row_kernel_for<decltype(element)>(arithmetic); });
}

// Memory delivers four streams faster than one.
template <class T>
bool has_zero_of(const char* data, int64_t count) {
  constexpr int kStreams = 4;
  const int64_t share = count / (kStreams * kLanes<T>)*kLanes<T>;
  ZeroWatch<T> watches[kStreams];
  for (int64_t i = 0; i < share; i += kLanes<T>) {
#pragma GCC unroll 4
    for (int k = 0; k < kStreams; ++k)
      watches[k].show(load<Vec<T>>(data + (k * share + i) * sizeof(T)));
  }
  bool found = false;
  for (const auto& watch : watches) found |= watch.saw_zero();
  for (int64_t i = kStreams * share; i < count; ++i) found |= load<T>(data + i * sizeof(T)) == 0;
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
  return {name, kBytes, row_kernel, has_zero, gather, scatter, flip_signs, gradients, accumulate};
}

}  // namespace
}  // namespace divv3::kernels
