#include "cpu/loops/scalar_element.h"

#include <c10/core/ScalarType.h>

#include <cstring>

#include "cpu/loops/float_environment.h"

namespace divv3::cpu {
namespace {

// Scalar::to refuses a float that overflows; a tensor's conversion makes it infinite. That also
// narrows a double to 16 bits as this release of PyTorch does: in one step, or by way of a float.
template <class T>
T convert(const c10::Scalar& value) {
  if (value.isComplex()) return c10::convert<T>(value.toComplexDouble());
  if (value.isFloatingPoint()) return c10::convert<T>(value.toDouble());
  return value.toDouble() < 0 ? c10::convert<T>(value.toLong()) : c10::convert<T>(value.toUInt64());
}

}  // namespace

kernels::Element element_of(c10::ScalarType dtype) {
#define DIVV3_CASE(name) \
  case c10::ScalarType::name: return kernels::Element::name;
  switch (dtype) {
    DIVV3_DTYPES(DIVV3_CASE)
    default: TORCH_INTERNAL_ASSERT(false, "no kernel for ", dtype);
  }
#undef DIVV3_CASE
}

ScalarElement::ScalarElement(const c10::Scalar& value, c10::ScalarType dtype) {
  const auto hold = [this](auto converted) { std::memcpy(bytes, &converted, sizeof converted); };
#ifndef __aarch64__  // where PyTorch narrows in hardware, in one step and by the rounding mode
  if (dtype == c10::ScalarType::Half) {
    // Unlike c10::Half, PyTorch's kernels narrow to the nearest in any rounding mode.
    const FloatEnvironmentGuard to_nearest;
    const volatile uint16_t bits = convert<c10::Half>(value).x;
    hold(bits);
    return;
  }
#endif
#define DIVV3_CASE(name)                                                                        \
  case kernels::Element::name:                                                                  \
    hold(convert<typename c10::impl::ScalarTypeToCPPType<c10::ScalarType::name>::type>(value)); \
    break;
  switch (element_of(dtype)) { DIVV3_DTYPES(DIVV3_CASE) }
#undef DIVV3_CASE
}

}  // namespace divv3::cpu
