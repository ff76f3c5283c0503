#ifdef __x86_64__
#include "cpu/kernels/target.h"

DIVV3_BEGIN_TARGET("avx2,fma,f16c")
#include "cpu/simd/avx2.h"

#include "cpu/kernels/table.h"
DIVV3_END_TARGET

const divv3::kernels::Kernels divv3::kernels::kAvx2 = table("avx2");
#endif
