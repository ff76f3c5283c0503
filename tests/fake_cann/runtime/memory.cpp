// Allocations and copies.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "runtime.h"

namespace fake_cann {
namespace {

constexpr size_t kCapacity = size_t{32} << 30;
// Only the start of a huge block is touched, so that a test can afford one it never uses.
constexpr size_t kMostBytesPoisoned = size_t{64} << 20;

struct Allocation {
  size_t bytes;
  int device;
};

auto& allocations = *new std::map<const char*, Allocation>;
size_t bytes_in_use[kDeviceCount];

}  // namespace

int device_holding(const void* start, size_t bytes) {
  const auto held = lock();
  const auto* first = static_cast<const char*>(start);
  const auto next = allocations.upper_bound(first);
  if (next == allocations.begin()) {
    return kNoDevice;
  }
  const auto& [base, allocation] = *std::prev(next);
  return first + bytes <= base + allocation.bytes ? allocation.device : kNoDevice;
}

}  // namespace fake_cann

using namespace fake_cann;

extern "C" {

aclError aclrtMalloc(void** pointer, size_t bytes, aclrtMemMallocPolicy) {
  const auto held = lock();
  const int device = current_device();
  if (device == kNoDevice) {
    return fail(ACL_ERROR_RT_CONTEXT_NULL, "aclrtMalloc before aclrtSetDevice");
  }
  if (bytes > kCapacity - bytes_in_use[device]) {
    return fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "the device is full");
  }
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (block == MAP_FAILED) {
    return fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "the host is full");
  }
  // A read of memory that nothing wrote then shows as NaN or -1.
  std::memset(block, 0xFF, std::min(bytes, kMostBytesPoisoned));
  allocations[static_cast<char*>(block)] = {bytes, device};
  bytes_in_use[device] += bytes;
  *pointer = block;
  return ACL_SUCCESS;
}

aclError aclrtMallocAlign32(void** pointer, size_t bytes, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(pointer, bytes, policy);
}

aclError aclrtFree(void* pointer) {
  const auto held = lock();
  const auto found = allocations.find(static_cast<char*>(pointer));
  if (found == allocations.end()) {
    return fail(ACL_ERROR_RT_PARAM_INVALID, "aclrtFree of an unknown pointer");
  }
  finish_device();
  munmap(pointer, found->second.bytes);
  bytes_in_use[found->second.device] -= found->second.bytes;
  allocations.erase(found);
  return ACL_SUCCESS;
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
  const auto held = lock();
  if (current_device() == kNoDevice) {
    return fail(ACL_ERROR_RT_CONTEXT_NULL, "aclrtGetMemInfo before aclrtSetDevice");
  }
  *free = kCapacity - bytes_in_use[current_device()];
  *total = kCapacity;
  return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** pointer, size_t bytes) {
  *pointer = std::malloc(bytes);
  return *pointer ? ACL_SUCCESS : fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "the host is full");
}

aclError aclrtFreeHost(void* pointer) {
  std::free(pointer);
  return ACL_SUCCESS;
}

// As in CANN, this waits for no stream.
aclError aclrtMemcpy(void* target, size_t room, const void* source, size_t bytes, aclrtMemcpyKind) {
  if (bytes > room) {
    return fail(ACL_ERROR_RT_PARAM_INVALID, "aclrtMemcpy past the end of its target");
  }
  std::memmove(target, source, bytes);
  return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* target, size_t room, const void* source, size_t bytes,
                          aclrtMemcpyKind, aclrtStream stream) {
  if (bytes > room) {
    return fail(ACL_ERROR_RT_PARAM_INVALID, "aclrtMemcpyAsync past the end of its target");
  }
  return enqueue(stream, [=] { std::memmove(target, source, bytes); });
}

}  // extern "C"
