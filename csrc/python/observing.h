// The part of torch_divv3._C through which the recorder sees a program's divisions.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace divv3 {

void bind_observing(pybind11::module_& module);

}  // namespace divv3
