// The kernels of the instruction set whose header was included before this one.
#pragma once

#include "cpu/kernels/conversions.h"
#include "cpu/kernels/copies.h"
#include "cpu/kernels/gradients.h"
#include "cpu/kernels/magnitudes.h"
#include "cpu/kernels/narrowing.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/zero_scan.h"

namespace divv3::kernels {
namespace {

// Division kinds that agree on T share the kernel of the first among them.
template <class T>
constexpr DivisionKind first_alike(DivisionKind kind) {
  if (std::is_floating_point_v<T> && kind == DivisionKind::StepwiseTrunc)
    return DivisionKind::Trunc;
  if (std::is_floating_point_v<T> && kind == DivisionKind::StepwiseFloor)
    return DivisionKind::PyTorchFloor;
  const Traits& wanted = traits_of(kind);
  for (int index = 0;; ++index) {
    const Traits& other = kTraits[index];
    const bool rounds_alike =
        std::is_integral_v<T>
            ? integer_rounding<T>(other.rounding) == integer_rounding<T>(wanted.rounding)
            : other.rounding == wanted.rounding && other.zero_divisor == wanted.zero_divisor &&
                  other.steps == wanted.steps;
    if (other.yield == wanted.yield && rounds_alike) return static_cast<DivisionKind>(index);
  }
}

template <class T, DivisionKind kind>
RowKernel row_kernel_of() {
  if constexpr (kIsComplex<T> && !kOf<kind>.is_true_division()) {
    return nullptr;
  } else {
    return run_rows<T, first_alike<T>(kind)>;
  }
}

RowKernel row_kernel(Element type, DivisionKind kind) {
  return with_type(type, [&](auto element) {
#define DIVV3_CASE(name, ...) \
  case DivisionKind::name: return row_kernel_of<decltype(element), DivisionKind::name>();
    switch (kind) { DIVV3_DIVISION_KINDS(DIVV3_CASE) }
#undef DIVV3_CASE
    __builtin_unreachable();
  });
}

constexpr Kernels table(const char* name) {
  return {name,      kBytes,   row_kernel,           has_zero,           copy,
          converter, narrower, divide_by_magnitudes, converting_divider, gradients,
          accumulate};
}

}  // namespace
}  // namespace divv3::kernels
