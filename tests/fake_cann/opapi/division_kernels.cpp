#include "division_kernels.h"

#include <algorithm>
#include <cmath>

#include "placement.h"
#include "quirks.h"

namespace fake_cann {
namespace {

enum class Toward { kZero, kFloor };

Real whole(Real value, Toward toward) {
  return toward == Toward::kZero ? std::trunc(value) : std::floor(value);
}

Value float_quotient(Value x, Value y, aclDataType dtype) {
  if (kind_of(dtype) == Kind::kComplex) {
    return x / y;
  }
  if (dtype == ACL_DOUBLE) {
    return static_cast<double>(x.real()) / static_cast<double>(y.real());
  }
  return float32_quotient(x, y);
}

__int128 integer_quotient(Value x, Value y, Toward toward) {
  const auto dividend = static_cast<__int128>(x.real()), divisor = static_cast<__int128>(y.real());
  if (divisor == 0) {
    if (has_quirk(Quirk::kZeroDivisorFails)) {
      fail_on_device("a kernel met a zero divisor");
    }
    return 0x5A;  // The AI Core gives an arbitrary value.
  }
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (toward == Toward::kFloor && rounded_up);
}

Real with_sign_of_divisor(Real rest, Real y, aclDataType dtype) {
  if (rest == 0 || (rest < 0) == (y < 0)) {
    return rest;
  }
  return dtype == ACL_DOUBLE ? static_cast<double>(rest) + static_cast<double>(y) : rest + y;
}

Value exact_remainder(Value x, Value y, aclDataType dtype, Toward toward) {
  if (kind_of(dtype) == Kind::kInteger) {
    return wrap(bits_of(x) - integer_quotient(x, y, toward) * bits_of(y), dtype);
  }
  const Real rest =
      has_quirk(Quirk::kRemainderByProduct)
          ? x.real() - rounded(std::trunc(x.real() / y.real()) * y.real(), dtype).real()
          : std::fmod(x.real(), y.real());
  return toward == Toward::kZero ? rest : with_sign_of_divisor(rest, y.real(), dtype);
}

// floor_mod.py, _mod; mod.py, mod_compute.
Value float32_remainder(Value x, Value y, Toward toward) {
  const auto product =
      static_cast<float>(whole(float32_quotient(x, y), toward)) * static_cast<float>(y.real());
  return static_cast<float>(x.real()) - product;
}

// The 950 has an integer divider (floor_div_dag.h:75-88, floor_mod_dag.h:233, mod_dag.h:139), and
// so has the AI CPU. The 910B's int64 kernels are a bare vdiv and vmod. Its others go through
// float32 (floor_div.py, floor_mod.py, mod.py).
bool avoids_float32(const std::string& name, aclDataType dtype) {
  return is_950() || dtype == ACL_INT64 || !runs_on_ai_core(name, dtype);
}

Toward floor_unless(Quirk truncates, aclDataType dtype) {
  return dtype == ACL_INT64 && has_quirk(truncates) ? Toward::kZero : Toward::kFloor;
}

}  // namespace

// floor_div.py, floor.py: without an instruction from float32 to float32, they pass through int32.
Real as_the_chip_rounds(Real whole, aclDataType dtype) {
  const bool is_clamped = is_older_chip() && dtype != ACL_DOUBLE && std::isfinite(whole);
  return is_clamped ? std::clamp<Real>(whole, INT32_MIN, INT32_MAX) : whole;
}

// real_div.py casts int32 to float32.
Node real_div(const Node& x, const Node& y, aclDataType result) {
  const bool is_integer = kind_of(result) == Kind::kInteger;
  return kernel("RealDiv", {x, y}, result, [=, dtype = x.dtype](const auto& v) {
    if (is_integer && is_950()) {
      return integer_result(integer_quotient(v[0], v[1], Toward::kZero), result);
    }
    const Value quotient = float_quotient(v[0], v[1], dtype);
    return is_integer ? cast(quotient, ACL_FLOAT, result) : quotient;
  });
}

Node floor_div(const Node& x, const Node& y) {
  const aclDataType dtype = x.dtype;
  if (kind_of(dtype) == Kind::kInteger && avoids_float32("FloorDiv", dtype)) {
    return kernel("FloorDiv", {x, y}, dtype, [dtype](const auto& v) {
      const Toward toward = floor_unless(Quirk::kInt64FloorDivTruncates, dtype);
      return integer_result(integer_quotient(v[0], v[1], toward), dtype);
    });
  }
  // floor_div.py divides float16 as it is, and floor_div_dag.h:117 in float32.
  const bool rounds_first = dtype == ACL_FLOAT16 && !is_950();
  return kernel("FloorDiv", {x, y}, dtype, [=](const auto& v) {
    const Value quotient = has_quirk(Quirk::kFloorOfExactQuotient)
                               ? v[0].real() / v[1].real()
                               : float_quotient(v[0], v[1], dtype);
    const Real floor = std::floor((rounds_first ? rounded(quotient, dtype) : quotient).real());
    return cast(as_the_chip_rounds(floor, dtype), ACL_DOUBLE, dtype);
  });
}

// truncate_div_dag.h. A 0-dim float divisor becomes its reciprocal (:281, and the tiling's :257).
Node truncate_div(const Node& x, const Node& y) {
  const aclDataType dtype = x.dtype;
  const bool multiplies = y.shape.empty() && dtype != ACL_DOUBLE;
  return kernel("TruncateDiv", {x, y}, dtype, [=](const auto& v) -> Value {
    if (kind_of(dtype) == Kind::kInteger) {
      return integer_result(integer_quotient(v[0], v[1], Toward::kZero), dtype);
    }
    if (multiplies) {
      return std::trunc(static_cast<float>(v[0].real()) * float32_quotient(1, v[1]));
    }
    return std::trunc(float_quotient(v[0], v[1], dtype).real());
  });
}

Node times_reciprocal(const Node& x, Value y) {
  return kernel("Mul", {x}, x.dtype, [factor = static_cast<float>(1 / y.real())](const auto& v) {
    return static_cast<float>(v[0].real()) * factor;
  });
}

Node floor_mod(const Node& x, const Node& y) {
  const aclDataType dtype = x.dtype;
  const bool is_exact = avoids_float32("FloorMod", dtype);
  return kernel("FloorMod", {x, y}, dtype, [=](const auto& v) -> Value {
    if (is_exact) {
      return exact_remainder(v[0], v[1], dtype,
                             floor_unless(Quirk::kInt64FloorModTruncates, dtype));
    }
    // floor_mod.py takes only the quotient of int32 in float32.
    if (dtype == ACL_INT32) {
      const Value floor = cast(std::floor(float32_quotient(v[0], v[1])), ACL_FLOAT, dtype);
      const Value exact = wrap(bits_of(v[0]) - bits_of(floor) * bits_of(v[1]), dtype);
      return has_quirk(Quirk::kInt32FloorModInFloat32)
                 ? float32_remainder(v[0], v[1], Toward::kFloor)
                 : exact;
    }
    const bool keeps_x = std::isinf(v[1].real()) && std::isfinite(v[0].real());
    const Value rest = keeps_x ? v[0] : float32_remainder(v[0], v[1], Toward::kFloor);
    return with_sign_of_divisor(rounded(rest, dtype).real(), v[1].real(), dtype);
  });
}

Node mod(const Node& x, const Node& y) {
  const aclDataType dtype = x.dtype;
  const bool is_exact = avoids_float32("Mod", dtype);
  return kernel("Mod", {x, y}, dtype, [=](const auto& v) {
    return is_exact ? exact_remainder(v[0], v[1], dtype, Toward::kZero)
                    : cast(float32_remainder(v[0], v[1], Toward::kZero), ACL_FLOAT, dtype);
  });
}

}  // namespace fake_cann
