#include "npu/chip.h"

#include <acl/acl_base.h>
#include <torch_npu/csrc/core/npu/GetCANNInfo.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

namespace divv3::npu {
namespace {

// By the order of Operation, from Trunc on.
using ExactDtypes = std::array<at::ScalarType, 4>;

struct Row {
  at::ScalarType dtype;
  ExactDtypes by_chip[3];
};

constexpr auto no = at::ScalarType::Undefined, i8 = at::kChar, u8 = at::kByte, i16 = at::kShort,
               i32 = at::kInt, i64 = at::kLong, f16 = at::kHalf, b16 = at::kBFloat16,
               f32 = at::kFloat, f64 = at::kDouble;

// The 910B divides every integer but int64 in float32, which is exact up to 16 bits (floor_div.py,
// floor_mod.py, mod.py). It truncates them all in float32, and a 16-bit quotient after rounding it
// (aclnn_div.cpp:243, 847). Only its AI CPU has int16's floor and int64's fmod (floordiv.cpp:30,
// mod.cpp:30). The 950 has an integer divider (floor_div_dag.h:75-88, floor_mod_dag.h:233,
// mod_dag.h:139, truncate_div_dag.h:192, 326), and takes 16-bit floats in float32
// (floor_div_dag.h:117, truncate_div_dag.h:228). The 910B's float remainders are x - trunc(x / y) *
// y in float32, so only the AI CPU's are exact (mod.cpp:69, floor_mod.cpp:40). Of any other chip,
// only the integer floor and the AI CPU's fmod are trusted: the 310P and 910A round floats by way
// of int32 (floor_div.py), and the 310B has no Remainder (aclnn_remainder.cpp:59).
// Unsigned integers need no trunc, nor both remainders.
// clang-format off
constexpr Row kExactDtypes[] = {
    //              910B                    950                     other
    //              trunc floor %    fmod   trunc floor %    fmod   trunc floor %    fmod
    {i8,          {{f32,  i32,  i32, i8},  {i8,   i8,   i32, i8},  {no,   i32,  no,  no}}},
    {u8,          {{no,   u8,   i32, u8},  {no,   u8,   i32, u8},  {no,   i32,  no,  no}}},
    {i16,         {{f32,  i32,  i32, i32}, {i16,  i32,  i32, i32}, {no,   i32,  no,  no}}},
    {at::kUInt16, {{no,   i32,  i32, no},  {no,   i32,  i32, no},  {no,   i32,  no,  no}}},
    {i32,         {{no,   i64,  i64, no},  {i32,  i32,  i32, i32}, {no,   i64,  no,  no}}},
    {at::kUInt32, {{no,   i64,  i64, no},  {no,   i64,  i64, no},  {no,   i64,  no,  no}}},
    {i64,         {{no,   i64,  i64, no},  {i64,  i64,  i64, i64}, {no,   i64,  no,  no}}},
    {at::kUInt64, {{no,   no,   no,  no},  {no,   no,   no,  no},  {no,   no,   no,  no}}},
    {f16,         {{f32,  f32,  no,  no},  {f16,  f16,  f16, f16}, {no,   no,   no,  no}}},
    {b16,         {{f32,  b16,  no,  no},  {b16,  b16,  b16, b16}, {no,   no,   no,  no}}},
    {f32,         {{f32,  f32,  no,  no},  {f32,  f32,  f32, f32}, {no,   no,   no,  no}}},
    {f64,         {{no,   no,   f64, f64}, {no,   no,   f64, f64}, {no,   no,   no,  f64}}},
};
// clang-format on

// Before CANN 9.1 the 950 truncated with the kernels of real division (aclnn_div.cpp:819).
bool has_truncate_div() {
  static const bool answer = [] {
    std::pair release{0, 0};
    std::sscanf(GetCANNVersion("CANN").c_str(), "%d.%d", &release.first, &release.second);
    return release >= std::pair{9, 1};
  }();
  return answer;
}

}  // namespace

Chip chip() {
  static const Chip found = [] {
    const char* soc = aclrtGetSocName();
    const auto is = [&](std::string_view family) {
      // A bare "Ascend910B" is of the first generation.
      return soc && soc != family && std::string_view(soc).substr(0, family.size()) == family;
    };
    if (is("Ascend910B") || is("Ascend910_93")) return Chip::Ascend910B;
    return is("Ascend950") ? Chip::Ascend950 : Chip::Other;
  }();
  return found;
}

Operation operation_of(const Traits& traits) {
  const bool truncates = traits.rounding == Rounding::Trunc;
  if (traits.yield == Yield::Remainder) return truncates ? Operation::Fmod : Operation::Remainder;
  if (traits.is_true_division()) return Operation::Real;
  return truncates ? Operation::Trunc : Operation::Floor;
}

Chip kernels_for(Operation operation) {
  const bool is_too_old =
      operation == Operation::Trunc && chip() == Chip::Ascend950 && !has_truncate_div();
  return is_too_old ? Chip::Other : chip();
}

void check_chip_has(const Call& call) {
  TORCH_CHECK(call.shape.size() <= 8, call.op.name, ": the result has rank ", call.shape.size(),
              ", but an NPU supports at most 8");
  bool has_bfloat16 = call.dtype == at::kBFloat16;
  for (const at::Tensor* operand : {call.self.tensor(), call.other.tensor()})
    has_bfloat16 |= operand && !operand->is_cpu() && operand->scalar_type() == at::kBFloat16;
  TORCH_CHECK_NOT_IMPLEMENTED(!has_bfloat16 || chip() != Chip::Other, call.op.name, ": the ",
                              aclrtGetSocName(), " has no bfloat16; use float16 or float32");
}

std::optional<at::ScalarType> exact_dtype(Operation operation, at::ScalarType dtype) {
  if (operation == Operation::Real) return dtype;
  const Row* row = std::find_if(std::begin(kExactDtypes), std::end(kExactDtypes),
                                [&](const Row& candidate) { return candidate.dtype == dtype; });
  TORCH_CHECK(row != std::end(kExactDtypes), "torch_divv3: dtype ", dtype, " has no NPU route");
  const ExactDtypes& dtypes = row->by_chip[static_cast<int>(kernels_for(operation))];
  const at::ScalarType exact = dtypes[static_cast<int>(operation) - 1];
  return exact == no ? std::nullopt : std::optional(exact);
}

}  // namespace divv3::npu
