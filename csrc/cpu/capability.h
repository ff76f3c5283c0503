#pragma once

#include "cpu/kernels/kernels.h"

namespace divv3::cpu {

// The best kernels that this processor runs and that ATEN_CPU_CAPABILITY allows.
const kernels::Kernels& active_kernels();

}  // namespace divv3::cpu
