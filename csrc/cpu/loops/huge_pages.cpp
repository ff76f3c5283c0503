#include "cpu/loops/huge_pages.h"

#include <c10/util/env.h>
#include <sys/mman.h>

#include <algorithm>
#include <sstream>

namespace divv3::cpu {
namespace {

// The spellings are those of torch_divv3/_switches.py.
[[maybe_unused]] bool huge_pages_are_on() {
  const std::string value = c10::utils::get_env("TORCH_DIVV3_HUGE_PAGES").value_or("");
  std::string word;
  std::istringstream(value) >> word;
  std::transform(word.begin(), word.end(), word.begin(), [](uint8_t c) { return std::tolower(c); });
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  if (!word.empty() && word != "1" && word != "true" && word != "on" && word != "yes")
    TORCH_WARN("TORCH_DIVV3_HUGE_PAGES is '", value,
               "', so it stays on. Set it to one of 1, true, on, yes, or 0, false, off, no.");
  return true;
}

}  // namespace

void advise_huge_pages([[maybe_unused]] const at::TensorBase& fresh) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  if (fresh.nbytes() < 2 * kHugePage) return;
  static const bool enabled = huge_pages_are_on();
  if (!enabled) return;
  // Only whole huge pages inside the result, so that no neighbour's memory grows.
  const auto start = reinterpret_cast<uintptr_t>(fresh.const_data_ptr());
  const uintptr_t first = (start + kHugePage - 1) & -kHugePage;
  const uintptr_t end = (start + fresh.nbytes()) & -kHugePage;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);  // a refusal is harmless
#endif
}

}  // namespace divv3::cpu
