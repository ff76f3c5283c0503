#include "cpu/loops/huge_pages.h"

#include <c10/util/env.h>
#include <sys/mman.h>

namespace divv3::cpu {

void advise_huge_pages([[maybe_unused]] const at::TensorBase& fresh) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  if (fresh.nbytes() < 2 * kHugePage) return;
  static const bool enabled = c10::utils::check_env("TORCH_DIVV3_HUGE_PAGES").value_or(true);
  if (!enabled) return;
  // Only whole huge pages inside the result, so that no neighbour's memory grows.
  const auto start = reinterpret_cast<uintptr_t>(fresh.const_data_ptr());
  const uintptr_t first = (start + kHugePage - 1) & -kHugePage;
  const uintptr_t end = (start + fresh.nbytes()) & -kHugePage;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);  // a refusal is harmless
#endif
}

}  // namespace divv3::cpu
