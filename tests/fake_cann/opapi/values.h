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

Value load(aclDataType dtype, const void* address);

// Floats are rounded to nearest even; integers wrap.
void store(aclDataType dtype, void* address, Value value);

// The value as the dtype would store it.
Value rounded(Value value, aclDataType dtype);

// The chip's conversion. The sources leave open whether most of the 910B's wrap or saturate.
Value cast(Value value, aclDataType from, aclDataType to);

float float32_quotient(Value x, Value y);

// Wide enough for sums and quotients of any two integers; unsigned, so that products wrap.
using Bits = unsigned __int128;
Bits bits_of(Value integer);
Value wrap(Bits bits, aclDataType dtype);

// What the chip's integer arithmetic makes of an exact result.
Value integer_result(Bits bits, aclDataType dtype);

}  // namespace fake_cann
