#pragma once

#include "autograd/derivatives.h"

namespace divv3::autograd {

// Makes `results` the outputs of a new graph node, which saves only what its gradients will use.
void record(const Invocation& invocation, const Results& results);

}  // namespace divv3::autograd
