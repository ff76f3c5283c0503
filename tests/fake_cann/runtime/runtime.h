// What the parts of the stand-in share. "Device" memory is host memory with an owner.
#pragma once

#include <acl/acl.h>

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>

namespace fake_cann {

constexpr int kDeviceCount = 2;
constexpr int kNoDevice = -1;

// What FAKE_CANN_CHIP and FAKE_CANN_RELEASE ask for. Any chip but a 950 has the 910B's kernels.
bool is_950();
bool is_cann_9_0();

// One lock guards all state: torch_npu calls from the user's, the queue's and autograd's threads.
std::unique_lock<std::recursive_mutex> lock();

// Records the text that aclGetRecentErrMsg gives on this thread, and returns `code`.
int fail(int code, const std::string& message);

// This thread's device, or kNoDevice before aclrtSetDevice.
int current_device();

// The device whose allocation holds the whole range, or kNoDevice.
int device_holding(const void* start, size_t bytes);

using Task = std::function<void()>;

// Queues a task, which runs only once somebody waits for it, or adds it to the graph being
// captured.
aclError enqueue(aclrtStream stream, Task task);

// For a task: the next wait for a stream reports this.
void fail_on_device(const std::string& message);

// Runs everything queued on this thread's device.
void finish_device();

}  // namespace fake_cann
