// The elementwise operators on the CPU.
#include "cpu/backend.h"

#include <ATen/EmptyTensor.h>

#include "cpu/loops/elementwise.h"
#include "cpu/loops/float_environment.h"
#include "cpu/loops/huge_pages.h"
#include "cpu/loops/zero_scan.h"
#include "cpu/pytorchs_loop.h"
#include "rules/operands.h"
#include "rules/scalars.h"

namespace divv3::cpu {
namespace {

// See Note [Floating-point environment].
bool is_one_ieee_operation(const Call& call) {
  if (!c10::isFloatingType(call.dtype)) return false;
  switch (call.traits().rounding) {
    case Rounding::None:
    case Rounding::Floor: return true;
    case Rounding::Trunc: return call.traits().yield == Yield::Quotient;
    case Rounding::ExactFloor:
    case Rounding::Ceil:
    case Rounding::Nearest: return false;
  }
  __builtin_unreachable();
}

// The kernels widen 16-bit floats in registers, if the divisor is a single float32.
at::ScalarType dtype_of_dividend(const Call& call) {
  const bool widens_in_registers = call.working_dtype == at::kFloat &&
                                   call.self.dtype() == call.dtype &&
                                   (!call.other.tensor() || call.other.tensor()->numel() == 1);
  return widens_in_registers ? call.dtype : call.working_dtype;
}

class Work {
 public:
  explicit Work(const Call& call)
      : call_(call),
        environment_(is_one_ieee_operation(call) ? FloatEnvironment::current()
                                                 : FloatEnvironment::kDefault),
        left_(input_of(call.self, dtype_of_dividend(call), copies_[0])),
        right_(input_of(call.other, call.working_dtype, copies_[1])) {}

  bool has_zero_divisor() const {
    if (!call_.divides_integers() || (call_.self.tensor() && call_.self.tensor()->numel() == 0))
      return false;
    return right_.tensor ? has_zero(*right_.tensor) : right_.scalar.is_zero();
  }

  // False if it met an integer zero divisor.
  bool run(c10::ArrayRef<at::Tensor> outputs) const {
    if (call_.known_answer) {
      outputs[0].fill_(*call_.known_answer);
      return true;
    }
    const Outcome outcome = run_elementwise(call_, left_, right_, outputs);
    if (outcome == Outcome::Overflow) refuse_overflow(call_);
    return outcome == Outcome::Done;
  }

 private:
  Input scalar_input(const at::Scalar& value, at::ScalarType dtype) const {
    if (!call_.by_magnitudes) return {dtype, nullptr, ScalarElement(value, dtype)};
    return {dtype, nullptr, ScalarElement(magnitude_of(value), dtype), value.toDouble() < 0};
  }

  // A small operand with gaps is worth one dense copy, where each of its uses would gather it.
  bool is_gathered_often(const at::Tensor& tensor) const {
    constexpr int64_t kFewestUses = 3;
    return !tensor.is_non_overlapping_and_dense() &&
           kFewestUses * tensor.numel() <=
               c10::multiply_integers(c10::asIntArrayRefUnchecked(call_.shape));
  }

  Input input_of(const Operand& operand, at::ScalarType dtype, at::Tensor& copy) const {
    const at::Tensor* tensor = operand.tensor();
    if (!tensor) return scalar_input(*operand.value(), dtype);
    if (is_lazy(*tensor)) tensor = &(copy = tensor->resolve_conj().resolve_neg());
    if (tensor->scalar_type() == dtype) return {dtype, tensor};
    if (is_gathered_often(*tensor)) tensor = &(copy = tensor->clone());
    if (tensor->numel() == 1) return scalar_input(tensor->item(), dtype);
    if (call_.by_magnitudes && tensor->is_signed()) return {at::kLong, tensor};
    if (!c10::isComplexType(dtype)) return {dtype, tensor};  // converted a tile at a time
    return {dtype, &(copy = tensor->to(dtype))};
  }

  const Call& call_;
  const FloatEnvironmentGuard environment_;
  at::Tensor copies_[2];
  const Input left_, right_;
};

[[gnu::flatten]] at::Tensor empty_result(const Call& call) {
  const c10::IntArrayRef shape = c10::asIntArrayRefUnchecked(call.shape);
  // Contiguous operands give a contiguous result. Only around a size of 0 or 1 do
  // several strides count as contiguous.
  const auto is_contiguous = [](const Operand& operand) {
    return !operand.tensor() || operand.tensor()->is_contiguous();
  };
  if (is_contiguous(call.self) && is_contiguous(call.other) &&
      std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size > 1; }))
    return at::detail::empty_cpu(shape, call.result_dtype());
  return at::detail::empty_strided_cpu(shape, c10::asIntArrayRefUnchecked(result_strides(call)),
                                       call.result_dtype());
}

Results compute(const Call& call) {
  Results results;
  if (!try_compute(call, results)) refuse_zero_divisor(call.op.name);
  return results;
}

void compute_into(const Call& call, const at::Tensor& out) {
  if (is_lazy(out)) return store_result(call, compute(call)[0], out);
  if (!try_compute_into(call, out)) refuse_zero_divisor(call.op.name);
}

constexpr Backend kCpu{compute, compute_into};
const Layer cpu_layer({c10::DispatchKey::CPU}, serve_with<kCpu>);

}  // namespace

const Backend& backend() { return kCpu; }

bool try_compute(const Call& call, Results& results) {
  if (suits_pytorchs_loop(call, nullptr)) {
    const int64_t elements = c10::multiply_integers(c10::asIntArrayRefUnchecked(call.shape));
    at::Tensor large;
    if (elements * c10::elementSize(call.dtype) >= kFewestBytesInHugePages)
      advise_huge_pages(large = empty_result(call));
    results.push_back(divide_in_pytorchs_loop(call, large.defined() ? &large : nullptr));
    return true;
  }
  for (int i = 0; i < call.traits().outputs(); ++i)
    advise_huge_pages(results.emplace_back(empty_result(call)));
  return Work(call).run(results);
}

bool try_compute_into(const Call& call, const at::Tensor& out) {
  const Work work(call);
  if (work.has_zero_divisor()) return false;  // the kernel would find it only as it writes
  if (call.checks_range) {                    // and so would it an overflow
    const at::Tensor nowhere =
        at::detail::empty_strided_symint_meta(call.shape, result_strides(call), call.dtype);
    work.run(nowhere);
  }
  const bool is_new = out.numel() == 0;
  resize_to_result(call, out);
  if (is_new) advise_huge_pages(out);
  if (!suits_pytorchs_loop(call, &out)) return work.run(out);
  divide_in_pytorchs_loop(call, &out);
  return true;
}

}  // namespace divv3::cpu
