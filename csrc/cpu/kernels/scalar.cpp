#include "cpu/simd/scalar.h"

#include "cpu/kernels/table.h"

const divv3::kernels::Kernels divv3::kernels::kScalar = table("scalar");
