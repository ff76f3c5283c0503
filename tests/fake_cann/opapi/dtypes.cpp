#include "dtypes.h"

namespace fake_cann {

Dtypes operator|(Dtypes a, const Dtypes& b) {
  a.insert(b.begin(), b.end());
  return a;
}

Dtypes arithmetic_dtypes() { return kFloats | kIntegers | kComplexes; }

Dtypes all_dtypes() { return arithmetic_dtypes() | kWideUnsigned; }

aclDataType promoted(const Dtypes& supported, aclDataType self, aclDataType other) {
  require(supported.contains(self) && supported.contains(other), "a dtype is not supported");
  if (self == other) {
    return self;
  }
  require(!kWideUnsigned.contains(self) && !kWideUnsigned.contains(other),
          "these dtypes do not promote");
  if (kind_of(self) != kind_of(other)) {
    return kind_of(self) > kind_of(other) ? self : other;
  }
  if (size_of(self) == size_of(other)) {
    return kind_of(self) == Kind::kInteger ? ACL_INT16 : ACL_FLOAT;
  }
  return size_of(self) > size_of(other) ? self : other;
}

aclDataType weakly_promoted(const Dtypes& supported, aclDataType self, aclDataType number) {
  const aclDataType common = promoted(supported, self, number);
  return kind_of(number) > kind_of(self) ? common : self;
}

void require_castable(aclDataType result, Tensor out) {
  require(kind_of(result) <= kind_of(out->dtype), "the result cannot be cast to out's dtype");
}

}  // namespace fake_cann
