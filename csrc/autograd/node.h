#pragma once

#include "autograd/derivatives.h"

namespace divv3::autograd {

// Makes `result` the output of a new graph node, which saves only what its gradients will use.
void record_division(const Division& division, const at::Tensor& result);

}  // namespace divv3::autograd
