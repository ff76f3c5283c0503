// Times one of PyTorch's calls for the profiler, and our kernel on the same operands.
#pragma once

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
  static double now();
  void time_ours(const Call& call, long pytorchs_faults);

  const Observer& observer_;
  Intercepted given_;
  const double began_ = now();
  Decision decision_;
  double our_seconds_ = 0;
  const int exceptions_ = std::uncaught_exceptions();
  long faults_before_ = 0;
  double call_began_ = 0;
};

}  // namespace divv3::accelerate
