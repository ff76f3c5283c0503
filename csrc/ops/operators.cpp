// The elementwise operators. Exported programs hold these schemas and mode numbers, those of the
// private namespace torch_divv3 too: a schema may only gain arguments with defaults.
#include "core/operator.h"

#include <sstream>

#include "rules/rules.h"

namespace divv3 {

const std::vector<Operator>& operators() {
  using K = DivisionKind;
  using D = Derivative;
  // clang-format off
  static const std::vector<Mode> pytorchs_divisions = {
      {"real", K::Real, {D::PyTorchQuotient}},
      {"trunc", K::Trunc, {D::Zero}},
      {"floor", K::ExactFloor, {D::Zero}},
      {"remainder", K::Remainder, {D::Remainder}},
      {"fmod", K::Fmod, {D::FmodInAten}}};

  static const std::vector<Operator> table = {
    {"cann::div_v3", kCannRules,
     {{"real", K::Real, {D::CannQuotient}},
      {"trunc", K::Trunc, {D::Zero}},
      {"floor", K::Floor, {D::Zero}}},
     {"div_v3(Tensor self, Tensor other, int mode=0) -> Tensor",
      "div_v3.Scalar(Tensor self, Scalar other, int mode=0) -> Tensor",
      "div_v3.out(Tensor self, Tensor other, int mode=0, *, Tensor(a!) out) -> Tensor(a!)",
      "div_v3.Scalar_out(Tensor self, Scalar other, int mode=0, *, Tensor(a!) out) -> Tensor(a!)",
      "div_v3_(Tensor(a!) self, Tensor other, int mode=0) -> Tensor(a!)",
      "div_v3_.Scalar(Tensor(a!) self, Scalar other, int mode=0) -> Tensor(a!)"}},

    {"cann::real_div", kCannRules,
     {{"real", K::Real, {D::CannQuotient}}},
     {"real_div(Tensor self, Tensor other) -> Tensor",
      "real_div.Scalar(Tensor self, Scalar other) -> Tensor",
      "real_div.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)",
      "real_div.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)"},
     /*waits_for_zero_check=*/true},

    {"cann::greater", kCannRules,
     {{"greater", K::Greater, {D::Undefined}}},
     {"greater(Tensor self, Tensor other) -> Tensor",
      "greater.Scalar(Tensor self, Scalar other) -> Tensor",
      "greater.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)",
      "greater.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)"}},

    {"torch_divv3::div", kPyTorchRules,
     {{"real", K::Real, {D::PyTorchQuotient}},
      {"trunc", K::Trunc, {D::Zero}},
      {"floor", K::ExactFloor, {D::Zero}},
      {"ceil", K::Ceil, {D::Zero}},
      {"round", K::Nearest, {D::Zero}},
      // An AOTInductor package that was built under accelerate() may hold these three.
      {"stepwise trunc", K::StepwiseTrunc, {D::Zero}},
      {"stepwise floor", K::StepwiseFloor, {D::Zero}},
      {"PyTorch's floor", K::PyTorchFloor, {D::Zero}}},
     {"div(Tensor self, Tensor other, int mode) -> Tensor",
      "div.Scalar(Tensor self, Scalar other, int mode) -> Tensor",
      "div.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor",
      "div.out(Tensor self, Tensor other, int mode, *, Tensor(a!) out) -> Tensor(a!)",
      "div.Scalar_out(Tensor self, Scalar other, int mode, *, Tensor(a!) out) -> Tensor(a!)",
      "div.Scalar_Tensor_out(Scalar self, Tensor other, int mode, *, Tensor(a!) out) -> Tensor(a!)"}},

    {"torch_divv3::remainder", kPyTorchRules,
     {{"remainder", K::Remainder, {D::Remainder}}},
     {"remainder(Tensor self, Tensor other) -> Tensor",
      "remainder.Scalar(Tensor self, Scalar other) -> Tensor",
      "remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
      "remainder.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)",
      "remainder.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)",
      "remainder.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)"}},

    {"torch_divv3::fmod", kPyTorchRules,
     {{"fmod", K::Fmod, {D::Fmod}}},
     {"fmod(Tensor self, Tensor other) -> Tensor",
      "fmod.Scalar(Tensor self, Scalar other) -> Tensor",
      "fmod.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
      "fmod.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)",
      "fmod.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)",
      "fmod.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)"}},

    {"torch_divv3::divmod", kPyTorchRules,
     {{"divmod", K::DivMod, {D::Zero, D::Remainder}}},
     {"divmod(Tensor self, Tensor other) -> (Tensor, Tensor)",
      "divmod.Scalar(Tensor self, Scalar other) -> (Tensor, Tensor)",
      "divmod.Scalar_Tensor(Scalar self, Tensor other) -> (Tensor, Tensor)"}},

    {"torch_divv3::div_no_nan", kPyTorchRules,
     {{"div_no_nan", K::RealOrZero, {D::QuotientOrZero}}},
     {"div_no_nan(Tensor self, Tensor other) -> Tensor",
      "div_no_nan.Scalar(Tensor self, Scalar other) -> Tensor",
      "div_no_nan.Scalar_Tensor(Scalar self, Tensor other) -> Tensor",
      "div_no_nan.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)",
      "div_no_nan.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)",
      "div_no_nan.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)"}},

    // What PyTorch's own divisions become under exact(), and under accelerate().
    {"torch_divv3::corrected", kExactRules, pytorchs_divisions,
     {"corrected(Tensor self, Tensor other, int mode) -> Tensor",
      "corrected.Scalar(Tensor self, Scalar other, int mode) -> Tensor",
      "corrected.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor"}},

    {"torch_divv3::accelerated", kAccelerateRules, pytorchs_divisions,
     {"accelerated(Tensor self, Tensor other, int mode) -> Tensor",
      "accelerated.Scalar(Tensor self, Scalar other, int mode) -> Tensor",
      "accelerated.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor"}},
  };
  // clang-format on
  return table;
}

const Operator& find_operator(std::string_view name) {
  for (const Operator& op : operators()) {
    if (name == op.name) return op;
  }
  TORCH_CHECK(false, "torch_divv3 has no operator named ", name);
}

const Mode& Operator::mode(int64_t number) const {
  const auto count = static_cast<int64_t>(modes.size());
  if (0 <= number && number < count) return modes[number];
  std::ostringstream choices;
  for (int64_t i = 0; i < count; ++i)
    choices << (i == 0 ? "" : i + 1 < count ? ", " : " or ") << i << " (" << modes[i].name << ')';
  TORCH_CHECK(false, name, ": mode must be ", choices.str(), ", but is ", number);
}

int64_t Operator::mode_number(DivisionKind kind) const {
  for (size_t number = 0; number < modes.size(); ++number) {
    if (modes[number].kind == kind) return number;
  }
  TORCH_INTERNAL_ASSERT(false, name, " has no mode for ", traits_of(kind).name);
}

}  // namespace divv3
