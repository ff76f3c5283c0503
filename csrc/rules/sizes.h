// Questions about sizes that may be symbolic. A size that depends on data answers "no".
#pragma once

#include <c10/core/SymBool.h>
#include <c10/core/SymInt.h>

#include "core/torch_releases.h"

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

inline bool known_equal(int64_t left, int64_t right) { return left == right; }
inline bool known_less(int64_t left, int64_t right) { return left < right; }

inline int64_t at_least_one(int64_t size) { return size < 1 ? 1 : size; }
inline c10::SymInt at_least_one(const c10::SymInt& size) {
  return size.is_heap_allocated() ? size.max(1) : at_least_one(size.as_int_unchecked());
}

// Where the answer depends on data, equality is assumed and asserted when the program runs.
inline bool expect_equal(const c10::SymInt& left, const c10::SymInt& right) {
  return known_equal(left, right) || left.sym_eq(right).expect_true(__FILE__, __LINE__);
}

}  // namespace divv3
