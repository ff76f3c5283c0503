#pragma once

#include <ATen/core/TensorBase.h>

namespace divv3::cpu {

inline bool asks_for_huge_pages = true;  // by TORCH_DIVV3_HUGE_PAGES

inline constexpr int64_t kFewestBytesInHugePages = 4 << 20;

// Asks for huge pages under a large result that is not yet written: otherwise page faults take
// longer than the division.
void advise_huge_pages(const at::TensorBase& fresh);

}  // namespace divv3::cpu
