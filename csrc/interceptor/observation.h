// Shows one of PyTorch's calls to the recorder behind --check and --profile.
#pragma once

#include <c10/util/FunctionRef.h>

#include <functional>
#include <variant>

#include "interceptor/accelerate.h"

namespace divv3::interceptor {

struct Observation {
  const char* kind;                                  // its name in core/division_kind.h
  std::variant<at::Tensor, at::Scalar> self, other;  // as they were before the call
  at::Tensor result = {};
  const char* fault = nullptr;   // why PyTorch's own kernel may be wrong
  bool is_corrected = false;     // by exact()
  bool is_taken = false;         // by either switch, so that the call itself ran on our kernel
  bool is_product = false;       // `other.reciprocal() * self`, which is how Python gives `3 / x`
  const char* reason = nullptr;  // why our kernel was not timed
  double pytorchs_seconds = 0, our_seconds = 0;
  double spent_seconds = 0;  // on measuring, which the program would not have taken
};

struct Observer {
  std::function<void(const Observation&)> record;
  bool times_kernels;
};

// Once in a process, at its start.
void set_observer(const Observer& observer);
void remove_observer();

// Null if there is none, and for the calls that the observer itself makes.
const Observer* current_observer();

// Runs `action` with the program's modes, transforms and profilers set aside.
void unobserved(c10::function_ref<void()> action);

// Gives the result of `run`. Our kernel writes to a tensor of its own, so no result changes.
at::Tensor observe(const Observer& observer, c10::DispatchKey device, const Invocation& given,
                   c10::function_ref<at::Tensor()> run);

}  // namespace divv3::interceptor
