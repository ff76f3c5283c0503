#ifdef __x86_64__
#include "cpu/kernels/target.h"

DIVV3_BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#include "cpu/simd/avx512.h"

#include "cpu/kernels/table.h"
DIVV3_END_TARGET

const divv3::kernels::Kernels divv3::kernels::kAvx512 = table("avx512");
#endif
