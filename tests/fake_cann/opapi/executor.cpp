#include "executor.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>

#include "cache.h"
#include "plan.h"

namespace fake_cann {
namespace {

constexpr size_t kMaxRank = 8;
// So that every call exercises the caller's workspace.
constexpr uint64_t kLeastWorkspaceBytes = 512;

// What a test can order to go wrong; the values are those of control.py.
enum Fault { kNoFault = 0, kPhaseOne = 1, kPhaseTwo = 2, kHugeWorkspace = 3 };

std::atomic<Fault> armed_fault = kNoFault;
std::atomic<int64_t> calls_before_fault = 0;
int64_t live_executors = 0;
auto& launches = *new std::string;
auto& kernels = *new std::string;

// Counts one chance for `fault` to happen, and says whether it does.
bool strikes(Fault fault) {
  if (armed_fault != fault || calls_before_fault-- > 0) {
    return false;
  }
  armed_fault = kNoFault;
  return true;
}

void check_tensor(const aclTensor& tensor) {
  require(tensor.sizes.size() <= kMaxRank, "a tensor has more than 8 dimensions");
  require(!tensor.has_private_format(), "a tensor has a private format");
  require(element_count(tensor.sizes) == 0 || tensor.device() == current_device(),
          "a tensor is not in the memory of the current device");
}

}  // namespace

void require(bool condition, const char* message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

int phase_one(const char* name, const std::vector<const void*>& descriptors,
              const std::vector<Tensor>& tensors, const std::function<Task()>& plan,
              uint64_t* workspace_bytes, aclOpExecutor** executor) {
  const auto held = lock();
  const std::string prefix = std::string(name) + "GetWorkspaceSize: ";
  if (!std::ranges::all_of(descriptors, is_live)) {
    return fail(kNullParameter, prefix + "a descriptor is null or destroyed");
  }
  if (current_device() == kNoDevice) {
    return fail(kRuntimeError, prefix + "this thread has no device");
  }
  if (strikes(kPhaseOne)) {
    offer_to_cache(nullptr);
    return fail(kInnerError, prefix + "failed on demand");
  }
  try {
    for (const Tensor tensor : tensors) {
      check_tensor(*tensor);
    }
    const Task task = plan();
    Cost cost = take_cost();
    cost.workspace_bytes = strikes(kHugeWorkspace)
                               ? uint64_t{1} << 40
                               : std::max(cost.workspace_bytes, kLeastWorkspaceBytes);
    *workspace_bytes = cost.workspace_bytes;
    uint32_t cores = 0;
    aclrtGetResInCurrentThread(ACL_RT_DEV_RES_VECTOR_CORE, &cores);
    *executor = new aclOpExecutor{name, descriptors, current_device(), cores, cost, task};
  } catch (const std::invalid_argument& refusal) {
    take_cost();
    offer_to_cache(nullptr);
    return fail(kInvalidParameter, prefix + refusal.what());
  }
  offer_to_cache(*executor);
  ++live_executors;
  return ACL_SUCCESS;
}

aclOpExecutor* replay(const aclOpExecutor& cached) {
  auto* executor = new aclOpExecutor(cached);
  executor->descriptors.clear();
  executor->is_from_cache = true;
  ++live_executors;
  return executor;
}

int phase_two(const char* name, void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor,
              aclrtStream stream) {
  // Lets the caller queue the rest first: torch_npu leaks a launch that arrives during a failure.
  const char* queue = std::getenv("TASK_QUEUE_ENABLE");
  if (armed_fault == kPhaseTwo && calls_before_fault == 0 && !(queue && *queue == '0')) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  const auto held = lock();
  const std::string prefix = std::string(name) + ": ";
  if (!executor || !stream) {
    return fail(kNullParameter, prefix + "the executor or the stream is null");
  }
  // As in CANN, the second phase consumes the executor.
  const std::unique_ptr<aclOpExecutor> call(executor);
  --live_executors;
  if ((call->name != name && !call->is_from_cache) || call->device != current_device()) {
    return fail(kInvalidParameter, prefix + "the executor is for another operator or device");
  }
  if (!std::ranges::all_of(call->descriptors, is_live)) {
    return fail(kInnerError, prefix + "a descriptor was destroyed before the second phase");
  }
  if (workspace_bytes < call->cost.workspace_bytes ||
      device_holding(workspace, workspace_bytes) != call->device) {
    return fail(kInvalidParameter, prefix + "the workspace is too small or not on the device");
  }
  uint32_t cores = 0;
  aclrtGetStreamResLimit(stream, ACL_RT_DEV_RES_VECTOR_CORE, &cores);
  if (call->cores > cores) {
    return fail(kInvalidParameter, prefix + "planned for more cores than the stream may use");
  }
  if (strikes(kPhaseTwo)) {
    return fail(kInnerError, prefix + "failed on demand");
  }
  launches += call->name + " ";
  kernels += call->cost.kernels;
  return enqueue(stream, [workspace, workspace_bytes, task = std::move(call->task)] {
    // Spoils any live tensor that shares the workspace's memory.
    std::memset(workspace, 0xFF, workspace_bytes);
    task();
  });
}

}  // namespace fake_cann

using namespace fake_cann;

extern "C" {

int aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  const auto held = lock();
  if (!executor) {
    return fail(kNullParameter, "aclDestroyAclOpExecutor: the executor is null");
  }
  delete executor;
  --live_executors;
  return ACL_SUCCESS;
}

int64_t fake_cann_live_executors() {
  const auto held = lock();
  return live_executors;
}

// The names of the operators launched since the last call, separated by spaces.
const char* fake_cann_take_launches() {
  const auto held = lock();
  thread_local std::string taken;
  taken = std::exchange(launches, "");
  return taken.c_str();
}

// The same for their kernels.
const char* fake_cann_take_kernels() {
  const auto held = lock();
  thread_local std::string taken;
  taken = std::exchange(kernels, "");
  return taken.c_str();
}

void fake_cann_arm(int fault, int64_t calls_before) {
  const auto held = lock();
  armed_fault = static_cast<Fault>(fault);
  calls_before_fault = calls_before;
}

}  // extern "C"
