#include "values.h"

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>
#include <type_traits>

#include "../runtime/runtime.h"
#include "placement.h"
#include "quirks.h"

namespace fake_cann {
namespace {

template <typename T>
constexpr bool kIsComplex =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

// Calls `function` with a zero of the C++ type of `dtype`.
template <typename Function>
auto with_type(aclDataType dtype, Function function) {
  // clang-format off
  switch (dtype) {
    case ACL_BOOL: return function(bool{});
    case ACL_INT8: return function(int8_t{});
    case ACL_INT16: return function(int16_t{});
    case ACL_INT32: return function(int32_t{});
    case ACL_INT64: return function(int64_t{});
    case ACL_UINT8: return function(uint8_t{});
    case ACL_UINT16: return function(uint16_t{});
    case ACL_UINT32: return function(uint32_t{});
    case ACL_UINT64: return function(uint64_t{});
    case ACL_FLOAT16: return function(c10::Half{});
    case ACL_BF16: return function(c10::BFloat16{});
    case ACL_FLOAT: return function(float{});
    case ACL_DOUBLE: return function(double{});
    case ACL_COMPLEX64: return function(std::complex<float>{});
    case ACL_COMPLEX128: return function(std::complex<double>{});
    default: throw std::invalid_argument("stand-in CANN: this dtype is not modelled");
  }
  // clang-format on
}

template <typename T>
Value widen(T element) {
  if constexpr (kIsComplex<T>) {
    return Value(element.real(), element.imag());
  } else {
    return static_cast<Real>(element);
  }
}

template <typename T>
T narrow(Value value) {
  if constexpr (kIsComplex<T>) {
    return T(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value != Value(0);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits_of(value));
  } else {
    return static_cast<T>(value.real());
  }
}

bool is_unsigned(aclDataType dtype) {
  return with_type(dtype, [](auto zero) { return std::is_unsigned_v<decltype(zero)>; });
}

Real saturate(Real value, aclDataType dtype) {
  const Real span = std::ldexp(Real{1}, 8 * size_of(dtype));
  const Real lowest = is_unsigned(dtype) ? 0 : -span / 2;
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest, lowest + (span - 1));
}

// The 950's divider rounds correctly, but takes and gives no subnormal (opbase, vec.h:511;
// asc-devkit, dav_3510/kernel_operator_vec_binary_impl.h:65).
float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0f, value) : value;
}

// On a real 910_93, 244 of 4,096 quotients were one last place off (hw-native-sys/pypto, issue
// 2886). An error of up to 1/8 of a last place before rounding spoils as many. It depends on the
// significands alone, as a divider's would.
float misrounded(float dividend, float divisor) {
  const float rounded = dividend / divisor;
  if (!std::isnormal(rounded)) {
    return rounded;
  }
  const auto significand = [](float value) { return std::bit_cast<uint32_t>(value) << 9; };
  std::minstd_rand random(significand(dividend) * 2654435761u ^ significand(divisor) >> 9);
  random.discard(2);
  const double quotient = static_cast<double>(dividend) / divisor;
  const double last_place = std::ldexp(1.0, std::ilogb(quotient) - 23);
  // Whether a quotient that is exact stays so is not known.
  const double reach = has_quirk(Quirk::kExactQuotientsAreOff) ? 0.75 : 0.125;
  return quotient + std::uniform_real_distribution(-reach, reach)(random) * last_place;
}

}  // namespace

Kind kind_of(aclDataType dtype) {
  return with_type(dtype, [](auto zero) {
    using T = decltype(zero);
    if (std::is_integral_v<T>) {
      return std::is_same_v<T, bool> ? Kind::kBool : Kind::kInteger;
    }
    return kIsComplex<T> ? Kind::kComplex : Kind::kFloat;
  });
}

size_t size_of(aclDataType dtype) {
  return with_type(dtype, [](auto zero) { return sizeof(zero); });
}

Value load(aclDataType dtype, const void* address) {
  return with_type(dtype, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_same_v<T, bool>) {
      return Value(*static_cast<const uint8_t*>(address) != 0);
    } else {
      return widen(*static_cast<const T*>(address));
    }
  });
}

void store(aclDataType dtype, void* address, Value value) {
  with_type(dtype, [&](auto zero) {
    using T = decltype(zero);
    *static_cast<T*>(address) = narrow<T>(value);
  });
}

Value rounded(Value value, aclDataType dtype) {
  return with_type(dtype, [&](auto zero) { return widen(narrow<decltype(zero)>(value)); });
}

Value cast(Value value, aclDataType from, aclDataType to) {
  // The 950 narrows an integer by storing its low bytes (cast_struct.h:339-348).
  if (kind_of(to) != Kind::kInteger || (is_950() && kind_of(from) == Kind::kInteger)) {
    return rounded(value, to);
  }
  const bool is_to_int8 = from == ACL_INT32 && to == ACL_INT8;
  if (has_quirk(is_to_int8 ? Quirk::kSaturatingInt8Cast : Quirk::kSaturatingCasts) ||
      !(std::abs(value.real()) < 0x1p100)) {
    return saturate(value.real(), to);
  }
  // The 910B wraps this one in float16, so it is promised only between -2048 and 1920
  // (cast.py, _int32_process; aclnnCast.md:225).
  if (is_to_int8) {
    const Real shifted = rounded(rounded(value, ACL_FLOAT16) + Value(128), ACL_FLOAT16).real();
    return std::isinf(shifted) ? 0 : rounded(shifted - 128, to);
  }
  return rounded(value, to);
}

float float32_quotient(Value x, Value y) {
  const auto dividend = static_cast<float>(x.real()), divisor = static_cast<float>(y.real());
  if (has_quirk(Quirk::kReciprocalDivision)) {
    return dividend * (1 / divisor);
  }
  if (has_quirk(Quirk::kIeeeDivider) || is_older_chip()) {
    return dividend / divisor;
  }
  return is_950() ? flushed(flushed(dividend) / flushed(divisor)) : misrounded(dividend, divisor);
}

Bits bits_of(Value integer) { return static_cast<Bits>(static_cast<__int128>(integer.real())); }

Value wrap(Bits bits, aclDataType dtype) {
  return rounded(static_cast<Real>(static_cast<uint64_t>(bits)), dtype);
}

Value integer_result(Bits bits, aclDataType dtype) {
  if (has_quirk(Quirk::kSaturatingArithmetic)) {
    return saturate(static_cast<Real>(static_cast<__int128>(bits)), dtype);
  }
  return wrap(bits, dtype);
}

}  // namespace fake_cann
