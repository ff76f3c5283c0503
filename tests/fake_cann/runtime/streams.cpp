// Streams, events and captured graphs. Work runs as late as the rules allow, so that a missing
// wait or a launch on the wrong stream gives a wrong result every time.
#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "runtime.h"

namespace fake_cann {
namespace {

using Graph = std::vector<Task>;

// Cube and vector cores, indexed by aclrtDevResLimitType.
using Cores = std::array<uint32_t, 2>;
constexpr Cores kAllCores = {24, 48};
thread_local Cores thread_cores = kAllCores;

struct Stream {
  int device = kNoDevice;
  std::deque<Task> pending;
  uint64_t started = 0;
  Graph* capture = nullptr;
  Cores cores = kAllCores;

  uint64_t end() const { return started + pending.size(); }

  void run_until(uint64_t position) {
    while (started < position) {
      const Task task = std::move(pending.front());
      pending.pop_front();
      ++started;
      task();
    }
  }
};

struct Event {
  Stream* stream = nullptr;
  uint64_t position = 0;

  void complete() const {
    if (stream) {
      stream->run_until(position);
    }
  }
};

// Streams are never removed, because events point at them.
auto& streams = *new std::deque<Stream>;
int64_t synchronisations = 0;
auto& device_error = *new std::string;

Stream& as_stream(aclrtStream handle) { return *static_cast<Stream*>(handle); }

Event& as_event(aclrtEvent handle) { return *static_cast<Event*>(handle); }

aclError finish(Stream& stream) {
  if (stream.capture) {
    return fail(ACL_ERROR_RT_STREAM_CAPTURED, "a stream cannot be waited for during capture");
  }
  stream.run_until(stream.end());
  if (!device_error.empty()) {
    return fail(ACL_ERROR_RT_AICPU_EXCEPTION, std::exchange(device_error, ""));
  }
  return ACL_SUCCESS;
}

}  // namespace

aclError enqueue(aclrtStream handle, Task task) {
  const auto held = lock();
  if (!handle) {
    return fail(ACL_ERROR_RT_PARAM_INVALID, "the stream is null");
  }
  Stream& stream = as_stream(handle);
  if (stream.device != current_device()) {
    return fail(ACL_ERROR_RT_STREAM_CONTEXT, "the stream is not on the current device");
  }
  if (stream.capture) {
    stream.capture->push_back(std::move(task));
  } else {
    stream.pending.push_back(std::move(task));
  }
  return ACL_SUCCESS;
}

void fail_on_device(const std::string& message) { device_error = message; }

void finish_device() {
  const auto held = lock();
  for (Stream& stream : streams) {
    if (stream.device == current_device()) {
      stream.run_until(stream.end());
    }
  }
}

}  // namespace fake_cann

using namespace fake_cann;

extern "C" {

int64_t fake_cann_synchronisations() {
  const auto held = lock();
  return synchronisations;
}

aclError aclrtCreateStream(aclrtStream* handle) {
  const auto held = lock();
  if (current_device() == kNoDevice) {
    return fail(ACL_ERROR_RT_CONTEXT_NULL, "aclrtCreateStream before aclrtSetDevice");
  }
  streams.emplace_back().device = current_device();
  *handle = &streams.back();
  return ACL_SUCCESS;
}

aclError aclrtCreateStreamWithConfig(aclrtStream* handle, uint32_t, uint32_t) {
  return aclrtCreateStream(handle);
}

aclError aclrtDestroyStream(aclrtStream handle) {
  const auto held = lock();
  return finish(as_stream(handle));
}

aclError aclrtDestroyStreamForce(aclrtStream handle) { return aclrtDestroyStream(handle); }

aclError aclrtSynchronizeStream(aclrtStream handle) {
  const auto held = lock();
  ++synchronisations;
  return finish(as_stream(handle));
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream handle, int32_t) {
  return aclrtSynchronizeStream(handle);
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t) {
  const auto held = lock();
  ++synchronisations;
  finish_device();
  return ACL_SUCCESS;
}

// A query makes the work run, or a caller that polls would never stop.
aclError aclrtStreamQuery(aclrtStream handle, aclrtStreamStatus* status) {
  const auto held = lock();
  *status = ACL_STREAM_STATUS_COMPLETE;
  return finish(as_stream(handle));
}

aclError aclrtSetStreamResLimit(aclrtStream handle, aclrtDevResLimitType type, uint32_t count) {
  const auto held = lock();
  as_stream(handle).cores.at(type) = count;
  return ACL_SUCCESS;
}

aclError aclrtGetStreamResLimit(aclrtStream handle, aclrtDevResLimitType type, uint32_t* count) {
  const auto held = lock();
  *count = as_stream(handle).cores.at(type);
  return ACL_SUCCESS;
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream handle) {
  const auto held = lock();
  thread_cores = as_stream(handle).cores;
  return ACL_SUCCESS;
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* count) {
  *count = thread_cores.at(type);
  return ACL_SUCCESS;
}

aclError aclrtCreateEventWithFlag(aclrtEvent* handle, uint32_t) {
  *handle = new Event;
  return ACL_SUCCESS;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* handle, uint32_t flag) {
  return aclrtCreateEventWithFlag(handle, flag);
}

aclError aclrtDestroyEvent(aclrtEvent handle) {
  delete &as_event(handle);
  return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream stream) {
  const auto held = lock();
  as_event(handle) = {&as_stream(stream), as_stream(stream).end()};
  return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent handle) {
  const auto held = lock();
  return enqueue(stream, [event = as_event(handle)] { event.complete(); });
}

aclError aclrtSynchronizeEvent(aclrtEvent handle) {
  const auto held = lock();
  ++synchronisations;
  as_event(handle).complete();
  return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent handle, aclrtEventRecordedStatus* status) {
  const auto held = lock();
  as_event(handle).complete();
  *status = ACL_EVENT_RECORDED_STATUS_COMPLETE;
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureBegin(aclrtStream handle, aclmdlRICaptureMode) {
  const auto held = lock();
  if (as_stream(handle).capture) {
    return fail(ACL_ERROR_RT_STREAM_CAPTURED, "the stream is already being captured");
  }
  as_stream(handle).capture = new Graph;
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureGetInfo(aclrtStream handle, aclmdlRICaptureStatus* status,
                                aclmdlRI* graph) {
  const auto held = lock();
  Graph* capture = as_stream(handle).capture;
  *status = capture ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  if (graph) {
    *graph = capture;
  }
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream handle, aclmdlRI* graph) {
  const auto held = lock();
  if (!as_stream(handle).capture) {
    return fail(ACL_ERROR_RT_STREAM_NOT_CAPTURED, "the stream is not being captured");
  }
  *graph = as_stream(handle).capture;
  as_stream(handle).capture = nullptr;
  return ACL_SUCCESS;
}

aclError aclmdlRIExecuteAsync(aclmdlRI graph, aclrtStream stream) {
  return enqueue(stream, [tasks = *static_cast<Graph*>(graph)] {
    for (const Task& task : tasks) {
      task();
    }
  });
}

aclError aclmdlRIDestroy(aclmdlRI graph) {
  delete static_cast<Graph*>(graph);
  return ACL_SUCCESS;
}

}  // extern "C"
