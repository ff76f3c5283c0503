// What the kernels that divide compute on each chip, faults included. A file that ends in .py is
// one of the 910B's kernels, from tbe/impl/dynamic in the toolkit. One that ends in _dag.h is the
// 950's.
#pragma once

#include "plan.h"

namespace fake_cann {

Node real_div(const Node& x, const Node& y, aclDataType result);
Node floor_div(const Node& x, const Node& y);
Node truncate_div(const Node& x, const Node& y);
Node times_reciprocal(const Node& x, Value y);
Node floor_mod(const Node& x, const Node& y);
Node mod(const Node& x, const Node& y);

// What is left of a float that a kernel has rounded to an integer.
Real as_the_chip_rounds(Real whole, aclDataType dtype);

}  // namespace fake_cann
