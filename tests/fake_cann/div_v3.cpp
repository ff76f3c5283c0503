// DivV3 as a custom operator package, with the wrapper that CANN's build generates: it makes the
// inputs contiguous, but neither broadcasts them nor heeds out's strides.
#include <cmath>
#include <map>

#include "opapi/plan.h"
#include "opapi/quirks.h"

using namespace fake_cann;

namespace {

// The tiling shares anything longer among the cores.
constexpr size_t kOneCoreBytes = 96 * 1024;

// The hand-written wrapper in DivV3's folder replays the first mode that it saw on these shapes.
int64_t cached_mode(Tensor self, int64_t mode) {
  static auto& first_modes = *new std::map<std::pair<aclDataType, Shape>, int64_t>;
  return first_modes.insert({{self->dtype, self->sizes}, mode}).first->second;
}

// The tiling rounds the length up to whole blocks, and the kernel stores them all (div_v3.h:137).
size_t stored_count(size_t count, aclDataType dtype) {
  const size_t block = (has_quirk(Quirk::kLongerDivV3Blocks) ? 64 : 32) / size_of(dtype);
  if (has_quirk(Quirk::kDivV3OnOneCore)) {
    count = std::min(count, kOneCoreBytes / size_of(dtype));
  }
  return (count + block - 1) / block * block;
}

}  // namespace

ACLNN(aclnnDivV3, (Tensor self, Tensor other, int64_t mode, Tensor out), (self, other, mode, out)) {
  const Dtypes supported = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_INT32, ACL_INT16};
  require(supported.contains(self->dtype), "a dtype is not supported");
  require(other->dtype == self->dtype && out->dtype == self->dtype, "the dtypes differ");
  require(mode >= 0 && mode <= 2, "mode is not 0, 1 or 2");
  require(element_count(self->sizes) <= element_count(out->sizes), "out is too small");
  if (has_quirk(Quirk::kModeLeftOutOfCache)) {
    mode = cached_mode(self, mode);
  }

  const Node dividend = input(self), divisor = input(other);
  last_kernel("DivV3", {dividend, divisor});

  return [=, target = *out] {
    // The kernel counts self's elements, in 32 bits, and reads as many of other's.
    std::vector<Value> values = dividend.read(dividend.shape);
    values.resize(stored_count(static_cast<uint32_t>(values.size()), target.dtype), NAN);
    std::vector<Value> divisors = divisor.read(divisor.shape);
    divisors.resize(values.size(), NAN);
    for (size_t index = 0; index < values.size(); ++index) {
      // div_v3.h:170-192
      float quotient = float32_quotient(values[index], divisors[index]);
      if (mode != 0) {
        quotient = mode == 1 ? std::trunc(quotient) : std::floor(quotient);
      }
      values[index] = cast(quotient, ACL_FLOAT, target.dtype);
    }
    target.flat(values.size()).write(values);
  };
}
