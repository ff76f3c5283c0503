// An elementwise operator, described once. Every layer and back end works from this description.
#pragma once

#include <c10/macros/Export.h>

#include <string_view>
#include <vector>

#include "core/division_kind.h"

namespace divv3 {

struct Rules;

struct Mode {
  const char* name;
  DivisionKind kind;
  std::vector<Derivative> derivatives;  // one for each output
};

struct Operator {
  const char* name;
  const Rules& rules;
  std::vector<Mode> modes;  // by the argument `mode`; an operator without one has a single mode
  // The commonest first: torch.ops tries them in this order, and a miss is slow.
  std::vector<const char*> schemas;
  // Whether an accelerator is waited for, to look for an integer zero divisor in its memory.
  bool waits_for_zero_check = false;

  // Refuses a number that is no mode.
  C10_EXPORT const Mode& mode(int64_t number) const;
  C10_EXPORT int64_t mode_number(DivisionKind kind) const;
};

C10_EXPORT const std::vector<Operator>& operators();
C10_EXPORT const Operator& find_operator(std::string_view name);

}  // namespace divv3
