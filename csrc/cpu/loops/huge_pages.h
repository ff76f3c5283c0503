#pragma once

#include <ATen/core/TensorBase.h>

namespace divv3::cpu {

// Asks for huge pages under a large result that is not yet written: otherwise page faults take
// longer than the division. TORCH_DIVV3_HUGE_PAGES=0 turns it off.
void advise_huge_pages(const at::TensorBase& fresh);

}  // namespace divv3::cpu
