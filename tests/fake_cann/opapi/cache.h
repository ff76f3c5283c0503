// The cache of executors that torch_npu drives. It sets a key for its thread, looks the key up,
// plans the call if that misses, and clears the key. CANN stores whatever is planned in between.
#pragma once

#include "executor.h"

namespace fake_cann {

// Tells the cache of a first phase on this thread. `executor` is null if it failed.
void offer_to_cache(const aclOpExecutor* executor);

}  // namespace fake_cann
