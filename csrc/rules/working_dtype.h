// Note [Operands as written]
// PyTorch converts both operands to the result's dtype, which may wrap or round them. We divide in
// a working dtype that holds both, and round the result once. This is the one place that chooses
// it: every back end, fused code, the decompositions and ONNX follow the Call.
//
// - An integer has its own value. Beside a float it may be rounded to float64, as in Python, unless
//   that float is a whole Python scalar of at most 64 bits.
// - A float beside an integer has its own value. Beside a float it is at most a float32, unless the
//   call is in float64.
// - A real quotient of floats, with its trunc and round, takes both operands in at least float32.
//
// A narrower working dtype gives the same result where it holds the operands. So knowing a value
// changes only the cost.
#pragma once

#include "rules/call.h"

namespace divv3 {

// Whether converting the operand to `dtype` keeps it as written. float32 keeps any float, as it
// does beside another float. It looks at the value of a 0-dim CPU tensor.
C10_EXPORT bool is_held_by(at::ScalarType dtype, const Operand& operand);

// For a Call that has its result's dtype, and the kind of its mode. It looks at no element.
void choose_working_dtype(Call& call);

// Chooses again with the values of 0-dim CPU tensors, which no device is waited for to read.
void choose_by_host_values(Call& call, DivisionKind kind_of_mode);

// Integers by a positive whole float, such as 1e3, may be divided in this dtype, and the results
// converted. That serves a device on which float64 is slow.
C10_EXPORT std::optional<at::ScalarType> dtype_to_divide_as_integers(const Call& call);

}  // namespace divv3
