#include "interceptor/observation.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <sys/resource.h>

#include <atomic>
#include <ctime>

#include "cpu/backend.h"
#include "interceptor/exact.h"
#include "interceptor/interceptor.h"

namespace divv3::interceptor {
namespace {

std::atomic<const Observer*> the_observer{nullptr};
thread_local bool is_unobserved = false;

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
  at::Tensor kept = *tensor;
  if (out && out->is_alias_of(*tensor)) unobserved([&] { kept = tensor->clone(); });
  return kept;
}

void run_and_time(Observation& seen, c10::DispatchKey device, const Invocation& given,
                  c10::function_ref<at::Tensor()> run) {
  Decision decision = seen.is_corrected ? "corrected by exact()"
                                        : decide(device, for_switch(Switch::Accelerate, given));
  if (decision.call && is_enabled(Switch::Accelerate)) {
    seen.is_taken = true;
    decision.call.reset();
    decision.reason = "taken by accelerate()";
  }
  seen.reason = decision.reason;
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
}

}  // namespace

void set_observer(const Observer& observer) {
  the_observer = new Observer(observer);  // other threads may use it to the very end
}

void remove_observer() { the_observer = nullptr; }

const Observer* current_observer() {
  const Observer* const observer = the_observer.load(std::memory_order_acquire);
  return observer && !is_unobserved ? observer : nullptr;
}

void unobserved(c10::function_ref<void()> action) {
  using Functions = at::impl::PythonTorchFunctionTLS;
  const auto restore = c10::make_scope_exit([state = Functions::get_disabled_state()] {
    Functions::set_disabled_state(state);
    is_unobserved = false;
  });
  is_unobserved = true;
  Functions::set_disabled_state(at::impl::TorchFunctionDisabledState::ALL_DISABLED);
  const c10::impl::ForceDispatchKeyGuard plain_calls(
      c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
      c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  const at::RecordFunctionGuard unprofiled(false);
  action();
}

at::Tensor observe(const Observer& observer, c10::DispatchKey device, const Invocation& given,
                   c10::function_ref<at::Tensor()> run) {
  const double began = observer.times_kernels ? now() : 0;
  const char* const fault = fault_of(device, given);
  // The recorder trusts a `/` of floats that has no fault, and models make many in place.
  const bool is_compared = fault || !traits_of(given.kind()).is_true_division();
  const at::Tensor* const out = is_compared ? given.destination : nullptr;
  Observation seen{traits_of(given.kind()).name, kept_from(out, given.self),
                   kept_from(out, given.other)};
  seen.fault = fault;
  seen.is_taken = seen.is_corrected = fault && is_enabled(Switch::Exact);
  if (observer.times_kernels) {
    run_and_time(seen, device, given, run);
    seen.spent_seconds = now() - began - seen.pytorchs_seconds;
  } else {
    seen.result = run();
  }
  unobserved([&] { observer.record(seen); });
  return seen.result;
}

}  // namespace divv3::interceptor
