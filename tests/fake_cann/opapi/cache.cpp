#include "cache.h"

#include <map>

namespace fake_cann {
namespace {

thread_local bool has_key = false;
thread_local uint64_t key = 0;
thread_local int plans_under_key = 0;

auto& executors = *new std::map<uint64_t, aclOpExecutor>;

}  // namespace

// A cache may always miss, so the call that the key describes is not kept, which spares giving it
// new addresses. What matters is any other call that is planned under the same key.
void offer_to_cache(const aclOpExecutor* executor) {
  if (has_key && plans_under_key++ > 0 && executor) {
    executors.insert({key, *executor});
  }
}

extern "C" {

bool CanUsePTACache(const char*) { return true; }

void InitPTACacheThreadLocal() {
  has_key = true;
  plans_under_key = 0;
}

void UnInitPTACacheThreadLocal() { has_key = false; }

void SetPTAHashKey(uint64_t hash) { key = hash; }

void AddTensorAddrToCachedList(void*) {}

aclOpExecutor* PTAGetExecCache(uint64_t hash, uint64_t* workspace_bytes) {
  const auto held = lock();
  const auto found = executors.find(hash);
  if (found == executors.end()) {
    return nullptr;
  }
  *workspace_bytes = found->second.cost.workspace_bytes;
  return replay(found->second);
}

}  // extern "C"

}  // namespace fake_cann
