#pragma once

#include "rules/call.h"

namespace divv3 {

// The strides that TensorIterator gives a result on the CPU. It cannot be asked itself, because it
// takes no symbolic sizes and would convert the operands.
c10::SymDimVector pytorch_strides(const Call& call);

}  // namespace divv3
