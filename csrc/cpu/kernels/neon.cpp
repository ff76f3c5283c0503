#ifdef __aarch64__
#include "cpu/simd/neon.h"

#include "cpu/kernels/table.h"

const divv3::kernels::Kernels divv3::kernels::kNeon = table("neon");
#endif
