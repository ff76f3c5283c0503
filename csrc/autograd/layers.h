#pragma once

#include "core/invocation.h"

namespace divv3::autograd {

// Whether it requires a gradient that would be recorded, or has a tangent.
bool is_differentiated(const Operand& operand);

// Gives the results of a functional call their node in the graph, and their tangents.
void attach_derivatives(const Invocation& given, Results& results);

}  // namespace divv3::autograd
