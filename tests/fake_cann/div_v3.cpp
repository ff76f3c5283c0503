// DivV3 as a custom operator package, with the wrapper that CANN's build generates: it makes the
// inputs contiguous, but neither broadcasts them nor heeds out's strides.
#include <cmath>

#include "opapi/elementwise.h"

using namespace fake_cann;

ACLNN(aclnnDivV3, (Tensor self, Tensor other, int64_t mode, Tensor out), (self, other, mode, out)) {
  const Dtypes supported = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_INT32, ACL_INT16};
  require(supported.contains(self->dtype), "a dtype is not supported");
  require(other->dtype == self->dtype && out->dtype == self->dtype, "the dtypes differ");
  require(mode >= 0 && mode <= 2, "mode is not 0, 1 or 2");
  require(element_count(self->sizes) <= element_count(out->sizes), "out is too small");

  return [mode, dividend = *self, divisor = *other, target = *out] {
    // The kernel counts self's elements, in 32 bits, and reads as many of other's.
    std::vector<Value> values = dividend.read(dividend.sizes);
    values.resize(static_cast<uint32_t>(values.size()));
    std::vector<Value> divisors = divisor.read(divisor.sizes);
    divisors.resize(values.size(), NAN);
    for (size_t index = 0; index < values.size(); ++index) {
      float quotient =
          static_cast<float>(values[index].real()) / static_cast<float>(divisors[index].real());
      if (mode != 0) {
        quotient = mode == 1 ? std::trunc(quotient) : std::floor(quotient);
      }
      values[index] = cast(quotient, ACL_FLOAT, target.dtype);
    }
    target.flat(values.size()).write(values);
  };
}
