// The CANN operators on the CPU.
#include "ops/backend.h"

#include <ATen/EmptyTensor.h>

#include "cpu/elementwise.h"

namespace divv3::cpu {
namespace {

void run(const Call& call, const at::Tensor& out, Destination destination) {
  if (call.always_true) {
    out.fill_(true);
    return;
  }
  const Arithmetic arithmetic = call.operation.arithmetic;
  std::optional<Number> number;
  if (!call.other) number.emplace(call.number, call.self.scalar_type(), arithmetic);
  if (!run_elementwise(arithmetic, {out, call.self, call.other, number ? &*number : nullptr},
                       destination)) {
    refuse_zero_divisor(call.operation.name);
  }
}

struct CpuBackend {
  static at::Tensor compute(const Call& call) {
    at::Tensor result = at::detail::empty_strided_cpu(
        c10::asIntArrayRefUnchecked(call.shape), c10::asIntArrayRefUnchecked(result_strides(call)),
        call.dtype);
    run(call, result, Destination::Fresh);
    return result;
  }

  static void compute_into(const Call& call, const at::Tensor& out) {
    // The kernel finds a zero only as it writes.
    if (call.other && call.divides_integers() && call.self.numel() != 0 && has_zero(*call.other)) {
      refuse_zero_divisor(call.operation.name);
    }
    const Destination destination = out.numel() == 0 ? Destination::Fresh : Destination::Existing;
    resize_out(call, out);
    run(call, out, destination);
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(cann, CPU, library) { register_backend<CpuBackend>(library); }

}  // namespace divv3::cpu
