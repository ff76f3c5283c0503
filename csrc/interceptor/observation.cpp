#include "interceptor/observation.h"

#include <sys/resource.h>

#include <ctime>

#include "cpu/backend.h"
#include "interceptor/exact.h"
#include "interceptor/interceptor.h"

namespace divv3::interceptor {
namespace {

long page_faults() {
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

// The thread's own time, which a busy machine does not stretch.
double now() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// The program may reuse memory where our extra result needs new pages. So we pay for no more page
// faults than PyTorch's call had.
double time_ours(const Call& call, long pytorchs_faults, bool writes_out) {
  Results scratch;
  const long faults_before = page_faults();
  const double start = now();
  const bool is_computed = cpu::try_compute(call, scratch);
  const double seconds = now() - start;
  const long faults = page_faults() - faults_before;
  if (!is_computed || !(writes_out || faults > pytorchs_faults)) return seconds;
  const double again = now();
  std::ignore = cpu::try_compute_into(call, scratch[0]);
  const double without_faults = now() - again;
  return without_faults + (seconds - without_faults) * pytorchs_faults / std::max(faults, 1L);
}

// A copy, if writing to `out` would change it.
std::variant<at::Tensor, at::Scalar> kept_from(const at::Tensor* out, const Operand& operand) {
  const at::Tensor* tensor = operand.tensor();
  if (!tensor) return *operand.scalar();
  return out && out->is_alias_of(*tensor) ? tensor->clone() : *tensor;
}

}  // namespace

at::Tensor observe(const Observer& observer, c10::DispatchKey device, const Invocation& given,
                   c10::function_ref<at::Tensor()> run) {
  const double began = now();
  const bool is_exact = is_enabled(Switch::Exact);
  const char* fault = fault_of(device, given);
  bool is_taken = fault && is_exact;
  Decision decision =
      is_taken ? "corrected by exact()" : decide(device, for_switch(Switch::Accelerate, given));
  if (decision.call && is_enabled(Switch::Accelerate)) {
    is_taken = true;
    decision.call.reset();
    decision.reason = "taken by accelerate()";
  }
  if (is_exact || device == c10::DispatchKey::CPU) fault = nullptr;
  const at::Tensor* const out = fault ? given.destination : nullptr;
  Observation seen{kept_from(out, given.self), kept_from(out, given.other)};
  seen.reason = decision.reason;
  seen.is_taken = is_taken;
  seen.fault = fault;
  // Such a call may overwrite its operands.
  if (decision.call && given.destination) seen.our_seconds = time_ours(*decision.call, 0, true);

  const long faults_before = page_faults();
  const double start = now();
  seen.result = run();
  seen.pytorchs_seconds = now() - start;

  if (!decision.call) {
    seen.our_seconds = seen.pytorchs_seconds;
  } else if (!given.destination) {
    seen.our_seconds = time_ours(*decision.call, page_faults() - faults_before, false);
  }
  seen.spent_seconds = now() - began - seen.pytorchs_seconds;
  observer(given.op.modes[given.mode], seen);
  return seen.result;
}

}  // namespace divv3::interceptor
