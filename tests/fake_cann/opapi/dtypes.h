// The dtypes that CANN's operators take, and those in which they combine.
#pragma once

#include <set>

#include "executor.h"

namespace fake_cann {

using Dtypes = std::set<aclDataType>;

Dtypes operator|(Dtypes a, const Dtypes& b);

// The pieces from which CANN's lists of supported dtypes are made.
inline const Dtypes kShortFloats = {ACL_FLOAT16, ACL_BF16};
inline const Dtypes kFloats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT, ACL_DOUBLE};
inline const Dtypes kIntegers = {ACL_BOOL, ACL_INT8, ACL_UINT8, ACL_INT16, ACL_INT32, ACL_INT64};
inline const Dtypes kWideUnsigned = {ACL_UINT16, ACL_UINT32, ACL_UINT64};
inline const Dtypes kComplexes = {ACL_COMPLEX64, ACL_COMPLEX128};

Dtypes arithmetic_dtypes();
Dtypes all_dtypes();

// Checks both dtypes against `supported`, and gives the one in which they combine.
aclDataType promoted(const Dtypes& supported, aclDataType self, aclDataType other);

// The same where a number counts only if it is of a higher kind, as in PyTorch.
aclDataType weakly_promoted(const Dtypes& supported, aclDataType self, aclDataType number);

// CANN casts a result to `out`'s dtype, but never to a lower kind (opbase, data_type_utils.h:248).
void require_castable(aclDataType result, Tensor out);

}  // namespace fake_cann
