// What a generated kernel declares before it divides: a Run, and a Thread on each of its threads.
#pragma once

#include <atomic>
#include <stdexcept>

#include "cpu/loops/float_environment.h"

namespace divv3::fused {
namespace {

using Failure = std::atomic<const char*>;

// Of a kernel's helper functions, which cannot see its Run.
Failure failure_in_a_helper{nullptr};

// An exception must not leave a parallel region, so a failure is thrown as the kernel returns.
// Inductor's own flag for this is shared by concurrent runs, and older releases lack it.
struct Run {
  // As a destructor, this would slow the kernel's other loops by a fifth.
  void finish() const {
    const char* message = failure.load(std::memory_order_relaxed);
    if (failure_in_a_helper) message = failure_in_a_helper.exchange(nullptr);
    if (message) throw std::runtime_error(message);
  }

  Failure failure{nullptr};
};

// See Note [Floating-point environment]. The kernel's other operators follow the thread's setting,
// so it is read once and changed only around our arithmetic.
struct Thread {
  explicit Thread(Failure& failure, bool is_known_to_be_default = has_default_environment_now())
      : failure(failure), has_default_environment(is_known_to_be_default) {}
  // OpenMP makes a copy on each thread.
  Thread(const Thread& first) : Thread(first.failure) {}

  void fail(const char* message) const { failure.store(message, std::memory_order_relaxed); }
  void met_zero_divisor() const { fail("ZeroDivisionError: integer division by zero"); }

  static bool has_default_environment_now() {
    return cpu::FloatEnvironment::current() == cpu::FloatEnvironment::kDefault;
  }

  Failure& failure;
  const bool has_default_environment;
};

}  // namespace
}  // namespace divv3::fused

// A kernel hides this with its own. It serves whatever code stands outside the kernel's function.
static const divv3::fused::Thread divv3_thread(divv3::fused::failure_in_a_helper, false);
