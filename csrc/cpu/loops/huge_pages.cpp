#include "cpu/loops/huge_pages.h"

#include <sys/mman.h>

namespace divv3::cpu {

void advise_huge_pages(const at::TensorBase& fresh) {
  constexpr uintptr_t kHugePage = 2 << 20;
  if (fresh.nbytes() < kFewestBytesInHugePages || !asks_for_huge_pages) return;
  // Only whole huge pages inside the result, so that no neighbour's memory grows.
  const auto start = reinterpret_cast<uintptr_t>(fresh.const_data_ptr());
  const uintptr_t first = (start + kHugePage - 1) & -kHugePage;
  const uintptr_t end = (start + fresh.nbytes()) & -kHugePage;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);  // a refusal is harmless
}

}  // namespace divv3::cpu
