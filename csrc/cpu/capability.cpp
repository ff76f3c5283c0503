#include "cpu/capability.h"

#include <c10/util/env.h>

namespace divv3::cpu {
namespace {

// PyTorch's own choice is not reused: it takes the variable's word for what the processor has,
// and on Arm it gives NEON and scalar code one name.
const kernels::Kernels& choose_kernels() {
  const std::string limit = c10::utils::get_env("ATEN_CPU_CAPABILITY").value_or("");
  if (limit == "default") return kernels::kScalar;
#if defined(__x86_64__)
  // Every processor with AVX2 and FMA also converts float16.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kernels::kScalar;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 && limit != "avx2" ? kernels::kAvx512 : kernels::kAvx2;
#elif defined(__aarch64__)
  return kernels::kNeon;
#else
  return kernels::kScalar;
#endif
}

}  // namespace

const kernels::Kernels& active_kernels() {
  static const kernels::Kernels& chosen = choose_kernels();
  return chosen;
}

}  // namespace divv3::cpu
