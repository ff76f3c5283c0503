// What a generated kernel declares before it divides: a Run, and a Thread on each of its threads.
#pragma once

#include <atomic>
#include <exception>
#include <stdexcept>

#include "cpu/loops/float_environment.h"

namespace divv3::fused {
namespace {

// An exception must not leave a parallel region, so a failure is thrown as the kernel returns.
// Inductor's own flag for this is shared by concurrent runs, and older releases lack it.
class Run {
 public:
  void fail(const char* message) { failure_.store(message, std::memory_order_relaxed); }
  ~Run() noexcept(false) {
    const char* const message = failure_.load(std::memory_order_relaxed);
    if (message && std::uncaught_exceptions() == 0) throw std::runtime_error(message);
  }

 private:
  std::atomic<const char*> failure_{nullptr};
};

// See Note [Floating-point environment]. The kernel's other operators follow the thread's setting,
// so it is read once and changed only around our arithmetic.
struct Thread {
  explicit Thread(Run& run)
      : run(run),
        has_default_environment(cpu::FloatEnvironment::current() ==
                                cpu::FloatEnvironment::kDefault) {}

  void met_zero_divisor() const { run.fail("ZeroDivisionError: integer division by zero"); }

  Run& run;
  const bool has_default_environment;
};

}  // namespace
}  // namespace divv3::fused
