#include "cpu/accelerate.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/div_cpu_dispatch.h>
#include <ATen/ops/floor_divide_cpu_dispatch.h>

#include <atomic>

#include "cpu/torch_division.h"
#include "ops/checks.h"
#include "ops/overlap.h"

namespace divv3::cpu {
namespace {

using at::Tensor;
using Rounding = std::optional<std::string_view>;

std::atomic<int64_t> active_handles{0};
std::atomic<int64_t> calls_taken{0};

bool gives_pytorchs_bits(at::ScalarType dtype, const Tensor& self, const Tensor& other) {
  if (c10::isReducedFloatingType(dtype)) return other.numel() == 1;
  if (c10::isFloatingType(dtype)) return true;
  const auto fits = [dtype](const Tensor& operand) {
    return !is_python_number(operand) || number_fits(operand.item(), dtype);
  };
  return !c10::isBarebonesUnsignedType(dtype) && fits(self) && fits(other);
}

// Older releases of PyTorch can name dimensions, and only their own kernels pass the names on.
template <class T>
auto has_names(const T& tensor) -> decltype(tensor.has_names()) {
  return tensor.defined() && tensor.has_names();
}
template <class... T>
bool has_names(const T&...) {
  return false;
}

// Undefined if the call is PyTorch's to answer, or to refuse in its own words.
Tensor try_divide(const Tensor& self, const Tensor& other, Rounding rounding, const Tensor& out) {
  if (active_handles.load(std::memory_order_relaxed) == 0) return {};
  if (rounding != "floor" && rounding != "trunc") return {};
  if (has_names(self) || has_names(other) || has_names(out)) return {};
  const Operation operation{"aten::div",
                            rounding == "floor" ? Arithmetic::PythonFloor : Arithmetic::Trunc};
  const at::ScalarType dtype = quotient_dtype(operation.arithmetic, self, other);
  if (!has_kernel(operation.arithmetic, dtype) || !gives_pytorchs_bits(dtype, self, other))
    return {};
  if (out.defined() &&
      (overlaps_itself(out) || overlaps_partly(out, self) || overlaps_partly(out, other)))
    return {};
  Tensor result = torch_divide(operation, dtype, self, other, out);
  calls_taken.fetch_add(1, std::memory_order_relaxed);
  return result;
}

Tensor div(const Tensor& self, const Tensor& other, Rounding rounding) {
  Tensor result = try_divide(self, other, rounding, {});
  return result.defined() ? result : at::cpu::div(self, other, rounding);
}
Tensor& div_out(const Tensor& self, const Tensor& other, Rounding rounding, Tensor& out) {
  return try_divide(self, other, rounding, out).defined()
             ? out
             : at::cpu::div_out(out, self, other, rounding);
}
Tensor& div_in_place(Tensor& self, const Tensor& other, Rounding rounding) {
  return try_divide(self, other, rounding, self).defined() ? self
                                                           : at::cpu::div_(self, other, rounding);
}
Tensor floor_divide(const Tensor& self, const Tensor& other) {
  Tensor result = try_divide(self, other, "floor", {});
  return result.defined() ? result : at::cpu::floor_divide(self, other);
}
Tensor& floor_divide_out(const Tensor& self, const Tensor& other, Tensor& out) {
  return try_divide(self, other, "floor", out).defined()
             ? out
             : at::cpu::floor_divide_out(out, self, other);
}
Tensor& floor_divide_in_place(Tensor& self, const Tensor& other) {
  return try_divide(self, other, "floor", self).defined() ? self
                                                          : at::cpu::floor_divide_(self, other);
}

// PyTorch warns that a kernel is overridden, which here is what the user asked for.
struct IgnoreWarnings : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

torch::Library* override_kernels() {
  IgnoreWarnings ignore;
  const c10::WarningUtils::WarningHandlerGuard guard(&ignore);
  auto* library =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__);
  library->impl("div.Tensor_mode", TORCH_FN(div));
  library->impl("div.out_mode", TORCH_FN(div_out));
  library->impl("div_.Tensor_mode", TORCH_FN(div_in_place));
  library->impl("floor_divide", TORCH_FN(floor_divide));
  library->impl("floor_divide.out", TORCH_FN(floor_divide_out));
  library->impl("floor_divide_.Tensor", TORCH_FN(floor_divide_in_place));
  return library;
}

}  // namespace

void start_accelerating() {
  // Never destroyed: removing a kernel is unsafe while another thread divides.
  [[maybe_unused]] static const torch::Library* const library = override_kernels();
  ++active_handles;
}

void stop_accelerating() { --active_handles; }

int64_t accelerated_calls() { return calls_taken; }

}  // namespace divv3::cpu
