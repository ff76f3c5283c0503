// Times one of PyTorch's calls for the profiler, and our kernel on the same operands.
#pragma once

#include <chrono>
#include <functional>

#include "accelerate/policy.h"

namespace divv3::accelerate {

struct Timing {
  const char* reason;  // why accelerate() would hand the call on, or null
  double pytorchs_seconds, our_seconds;
  double spent_seconds;  // on measuring, which the program would not have taken
};

using Observer = std::function<void(const Intercepted&, const Timing&)>;

// Lasts as long as the call. Our kernel writes to a tensor of its own, so no result changes.
class Observation {
 public:
  Observation(const Observer& observer, const Intercepted& given, bool is_accelerated);
  ~Observation() noexcept(false);

 private:
  using Clock = std::chrono::steady_clock;
  static double seconds_since(Clock::time_point start);
  void time_ours(const Call& call);

  const Observer& observer_;
  Intercepted given_;
  const Clock::time_point began_ = Clock::now();
  Decision decision_;
  double our_seconds_ = 0;
  const int exceptions_ = std::uncaught_exceptions();
  Clock::time_point call_began_;
};

}  // namespace divv3::accelerate
