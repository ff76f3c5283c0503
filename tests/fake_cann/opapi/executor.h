// The two phases of an aclnn call: the first checks and plans, the second queues.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../runtime/runtime.h"
#include "descriptors.h"

namespace fake_cann {

struct Cost {
  std::string kernels;  // their names, each followed by a space
  uint64_t workspace_bytes = 0;
};

}  // namespace fake_cann

struct aclOpExecutor {
  std::string name;
  std::vector<const void*> descriptors;
  int device;
  uint32_t cores;
  fake_cann::Cost cost;
  fake_cann::Task task;
  bool is_from_cache = false;
};

namespace fake_cann {

constexpr int kNullParameter = 161001;
constexpr int kInvalidParameter = 161002;
constexpr int kRuntimeError = 361001;
constexpr int kInnerError = 561000;

using Tensor = const aclTensor*;
using Scalar = const aclScalar*;
using IntArray = const aclIntArray*;

// Refuses the call being planned, with kInvalidParameter, unless `condition` holds.
void require(bool condition, const char* message);

int phase_one(const char* name, const std::vector<const void*>& descriptors,
              const std::vector<Tensor>& tensors, const std::function<Task()>& plan,
              uint64_t* workspace_bytes, aclOpExecutor** executor);
int phase_two(const char* name, void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor,
              aclrtStream stream);

// A new executor that repeats `cached`, whichever operator's second phase is given it.
aclOpExecutor* replay(const aclOpExecutor& cached);

template <typename... Arguments>
int plan_call(const char* name, Task (*plan)(Arguments...), uint64_t* workspace_bytes,
              aclOpExecutor** executor, Arguments... arguments) {
  std::vector<const void*> descriptors;
  std::vector<Tensor> tensors;
  const auto note = [&]<typename T>(T argument) {
    if constexpr (std::is_pointer_v<T>) {
      descriptors.push_back(argument);
    }
    if constexpr (std::is_same_v<T, Tensor>) {
      tensors.push_back(argument);
    }
  };
  (note(arguments), ...);
  return phase_one(
      name, descriptors, tensors, [&] { return plan(arguments...); }, workspace_bytes, executor);
}

}  // namespace fake_cann

#define FAKE_CANN_UNPACK(...) __VA_ARGS__

// Exports both phases of an operator. The body that follows checks the parameters with `require`
// and returns the Task that computes the result.
#define ACLNN(name, parameters, arguments)                                                        \
  static fake_cann::Task plan_##name parameters;                                                  \
  extern "C" int name##GetWorkspaceSize(FAKE_CANN_UNPACK parameters, uint64_t* bytes,             \
                                        aclOpExecutor** executor) {                               \
    return fake_cann::plan_call(#name, plan_##name, bytes, executor, FAKE_CANN_UNPACK arguments); \
  }                                                                                               \
  extern "C" int name(void* workspace, uint64_t bytes, aclOpExecutor* executor,                   \
                      aclrtStream stream) {                                                       \
    return fake_cann::phase_two(#name, workspace, bytes, executor, stream);                       \
  }                                                                                               \
  static fake_cann::Task plan_##name parameters
