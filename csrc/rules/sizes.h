// Questions about sizes that may be symbolic. A size that depends on data answers "no".
#pragma once

#include <c10/core/SymBool.h>
#include <c10/core/SymInt.h>

#include "ops/torch_releases.h"

namespace divv3 {

inline bool known_equal(const c10::SymInt& left, const c10::SymInt& right) {
  if (!left.is_heap_allocated() && !right.is_heap_allocated()) {
    return left.as_int_unchecked() == right.as_int_unchecked();
  }
  return guard_or_false(left.sym_eq(right));
}

inline bool known_less(const c10::SymInt& left, const c10::SymInt& right) {
  if (!left.is_heap_allocated() && !right.is_heap_allocated()) {
    return left.as_int_unchecked() < right.as_int_unchecked();
  }
  return guard_or_false(left.sym_lt(right));
}

// Where the answer depends on data, equality is assumed and asserted when the program runs.
inline bool expect_equal(const c10::SymInt& left, const c10::SymInt& right) {
  return known_equal(left, right) || left.sym_eq(right).expect_true(__FILE__, __LINE__);
}

}  // namespace divv3
