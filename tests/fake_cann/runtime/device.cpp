// Devices, contexts, versions and error text.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "runtime.h"

namespace fake_cann {
namespace {

thread_local int thread_device = kNoDevice;
thread_local std::string recent_error;

int contexts[kDeviceCount] = {0, 1};

const char* setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value && *value ? value : otherwise;
}

const char* const kChip = setting("FAKE_CANN_CHIP", "Ascend910B1");
const char* const kRelease = setting("FAKE_CANN_RELEASE", "9.1.0");

}  // namespace

bool is_950() {
  static const bool answer = std::string_view(kChip).starts_with("Ascend950");
  return answer;
}

bool is_cann_9_0() { return std::string_view(kRelease).starts_with("9.0."); }

std::unique_lock<std::recursive_mutex> lock() {
  // Never destroyed: torch_npu still calls in while the process exits.
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

int fail(int code, const std::string& message) {
  recent_error = "stand-in CANN: " + message;
  return code;
}

int current_device() { return thread_device; }

}  // namespace fake_cann

using namespace fake_cann;

extern "C" {

// By now torch_npu has registered the kernels that are to be replaced, and has run none.
aclError aclInit(const char*) {
  void* library = dlopen("libhost_operators.so", RTLD_NOW);
  if (!library) {
    return fail(ACL_ERROR_INTERNAL_ERROR, dlerror());
  }
  reinterpret_cast<void (*)()>(dlsym(library, "fake_cann_replace_kernels"))();
  return ACL_SUCCESS;
}

// As in CANN, reading the text clears it.
const char* aclGetRecentErrMsg() {
  thread_local std::string reported;
  reported = std::exchange(recent_error, "");
  return reported.empty() ? nullptr : reported.c_str();
}

const char* aclrtGetSocName() { return kChip; }

aclError aclsysGetCANNVersion(aclCANNPackageName, aclCANNPackageVersion* version) {
  std::strcpy(version->version, kRelease);
  return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  *count = kDeviceCount;
  return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
  if (device < 0 || device >= kDeviceCount) {
    return fail(ACL_ERROR_RT_INVALID_DEVICEID, "there is no device " + std::to_string(device));
  }
  thread_device = device;
  return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t* device) {
  if (thread_device == kNoDevice) {
    return ACL_ERROR_RT_CONTEXT_NULL;
  }
  *device = thread_device;
  return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  if (thread_device == kNoDevice) {
    return ACL_ERROR_RT_CONTEXT_NULL;
  }
  *context = &contexts[thread_device];
  return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return aclrtSetDevice(*static_cast<int*>(context));
}

aclError aclrtDeviceCanAccessPeer(int32_t* can_access, int32_t, int32_t) {
  *can_access = 1;
  return ACL_SUCCESS;
}

aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo, int64_t* value) {
  *value = 1;
  return ACL_SUCCESS;
}

aclError aclrtGetSysParamOpt(aclSysParamOpt, int64_t* value) {
  *value = 0;
  return ACL_SUCCESS;
}

}  // extern "C"
