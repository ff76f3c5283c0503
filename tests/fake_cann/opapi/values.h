// Elements of any dtype as one wide type, so that each operator is written once.
#pragma once

#include <acl/acl_base.h>

#include <complex>
#include <cstddef>
#include <limits>

namespace fake_cann {

using Real = long double;
using Value = std::complex<Real>;
static_assert(std::numeric_limits<Real>::digits >= 64, "every 64-bit integer must be exact");

enum class Kind { kBool, kInteger, kFloat, kComplex };

Kind kind_of(aclDataType dtype);
size_t size_of(aclDataType dtype);

// The dtype in which CANN combines two operands, or ACL_DT_UNDEFINED if that is not modelled.
aclDataType promote(aclDataType a, aclDataType b);

Value load(aclDataType dtype, const void* address);

// Floats are rounded to nearest even; integers wrap.
void store(aclDataType dtype, void* address, Value value);

// The chip's conversion: like `store`, but a value that is too large for an integer saturates.
// Only int32 to int8 is known to wrap.
Value cast(Value value, aclDataType from, aclDataType to);

float float32_quotient(Value x, Value y);

// Wide enough for sums and quotients of any two integers; unsigned, so that products wrap.
using Bits = unsigned __int128;
Bits bits_of(Value integer);
Value wrap(Bits bits, aclDataType dtype);

// What the chip's integer arithmetic makes of an exact result.
Value integer_result(Bits bits, aclDataType dtype);

}  // namespace fake_cann
