// What the older releases of PyTorch lack.
#pragma once

#include <c10/core/SymBool.h>

namespace divv3 {

// Guards on `condition`, unless it depends on data: then the answer is no.
inline bool guard_or_false(const c10::SymBool& condition) {
#ifdef TORCH_GUARD_OR_FALSE  // from 2.8
  return TORCH_GUARD_OR_FALSE(condition);
#else
  return condition.has_hint() && condition.guard_bool(__FILE__, __LINE__);
#endif
}

}  // namespace divv3
