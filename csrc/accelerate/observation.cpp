#include "accelerate/observation.h"

#include "cpu/backend.h"

namespace divv3::accelerate {

Observation::Observation(const Observer& observer, const Intercepted& given, bool is_accelerated)
    : observer_(observer), given_(given), decision_(decide(given_)) {
  if (decision_.call && is_accelerated) {
    decision_.call.reset();
    decision_.reason = "accelerated already";
  }
  // Such a call may overwrite its operands.
  if (decision_.call && given_.out) time_ours(*decision_.call);
  call_began_ = Clock::now();
}

Observation::~Observation() noexcept(false) {
  if (std::uncaught_exceptions() > exceptions_) return;
  const double seconds = seconds_since(call_began_);
  if (decision_.call && !given_.out) time_ours(*decision_.call);
  observer_(given_, {decision_.reason, seconds, decision_.call ? our_seconds_ : seconds,
                     seconds_since(began_) - seconds});
}

double Observation::seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Observation::time_ours(const Call& call) {
  Results scratch;
  Clock::time_point start = Clock::now();
  if (cpu::try_compute(call, scratch) && given_.out) {
    start = Clock::now();  // an `out` costs no new memory
    std::ignore = cpu::try_compute_into(call, scratch[0]);
  }
  our_seconds_ = seconds_since(start);
}

}  // namespace divv3::accelerate
