#pragma once

#include "ops/backend.h"

namespace divv3::npu {

const Backend& backend();

}  // namespace divv3::npu
