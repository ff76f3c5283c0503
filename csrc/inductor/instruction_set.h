// The instruction set that Inductor chose for the code around ours.
#pragma once

#if defined(CPU_CAPABILITY_AVX512)
#include "cpu/simd/avx512.h"
#elif defined(CPU_CAPABILITY_AVX2)
#include "cpu/simd/avx2.h"
#elif defined(__aarch64__)
#include "cpu/simd/neon.h"
#else
#include "cpu/simd/scalar.h"
#endif
