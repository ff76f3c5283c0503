#include "accelerate/observation.h"

#include <sys/resource.h>

#include <ctime>

#include "cpu/backend.h"

namespace divv3::accelerate {
namespace {

long page_faults() {
  rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

}  // namespace

// The thread's own time. Among busy workers, the wall clock would charge a kernel with their turns.
double Observation::now() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

Observation::Observation(const Observer& observer, const Intercepted& given, bool is_accelerated)
    : observer_(observer), given_(given), decision_(decide(given_)) {
  if (decision_.call && is_accelerated) {
    decision_.call.reset();
    decision_.reason = "accelerated already";
  }
  // Such a call may overwrite its operands.
  if (decision_.call && given_.out) time_ours(*decision_.call, 0);
  faults_before_ = page_faults();
  call_began_ = now();
}

Observation::~Observation() noexcept(false) {
  if (std::uncaught_exceptions() > exceptions_) return;
  const double seconds = now() - call_began_;
  if (decision_.call && !given_.out) time_ours(*decision_.call, page_faults() - faults_before_);
  observer_(given_, {decision_.reason, seconds, decision_.call ? our_seconds_ : seconds,
                     now() - began_ - seconds});
}

// The program may reuse memory where our extra result needs new pages. So we pay for no more page
// faults than PyTorch's call had.
void Observation::time_ours(const Call& call, long pytorchs_faults) {
  Results scratch;
  const long faults_before = page_faults();
  const double start = now();
  const bool is_computed = cpu::try_compute(call, scratch);
  our_seconds_ = now() - start;
  const long faults = page_faults() - faults_before;
  if (!is_computed || !(given_.out || faults > pytorchs_faults)) return;
  const double again = now();
  std::ignore = cpu::try_compute_into(call, scratch[0]);
  const double without_faults = now() - again;
  our_seconds_ =
      without_faults + (our_seconds_ - without_faults) * pytorchs_faults / std::max(faults, 1L);
}

}  // namespace divv3::accelerate
