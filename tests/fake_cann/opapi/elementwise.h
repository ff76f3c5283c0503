// The checks and the loop that the elementwise operators share.
#pragma once

#include <set>

#include "executor.h"

namespace fake_cann {

using Dtypes = std::set<aclDataType>;

Dtypes operator|(Dtypes a, const Dtypes& b);

// The pieces from which the 910B's lists of supported dtypes are made.
inline const Dtypes kFloats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT, ACL_DOUBLE};
inline const Dtypes kIntegers = {ACL_BOOL, ACL_INT8, ACL_UINT8, ACL_INT16, ACL_INT32, ACL_INT64};
inline const Dtypes kWideUnsigned = {ACL_UINT16, ACL_UINT32, ACL_UINT64};
inline const Dtypes kComplexes = {ACL_COMPLEX64, ACL_COMPLEX128};

Dtypes arithmetic_dtypes();
Dtypes all_dtypes();

// Checks both dtypes against `supported`, and gives the one in which they combine.
aclDataType common_dtype(const Dtypes& supported, Tensor self, Tensor other);

// CANN casts a result to `out`'s dtype, but never to a lower kind.
void require_castable(aclDataType result, Tensor out);

using Formula = std::function<Value(const std::vector<Value>& operands)>;

// Applies `formula`, whose values have dtype `result`, to the broadcast inputs.
Task elementwise(const std::vector<Tensor>& inputs, Tensor out, aclDataType result,
                 Formula formula);

}  // namespace fake_cann
