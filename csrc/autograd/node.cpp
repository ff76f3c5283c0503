// Written as PyTorch's generated nodes are: a torch::autograd::Function fails under torch.func.
#include "autograd/node.h"

#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

#include <mutex>

#include "core/torch_releases.h"
#include "rules/sizes.h"

namespace divv3::autograd {
namespace {

namespace compiled = torch::dynamo::autograd;
using torch::autograd::SavedVariable;
using torch::autograd::variable_list;
using Shape = std::vector<c10::SymInt>;

// `derivatives` has a Derivative for each of the `grads`.
variable_list backward(const variable_list& grads, c10::IntArrayRef derivatives,
                       const Primals& primals, Both<bool> needed, const Shape& dividend_shape,
                       const Shape& divisor_shape) {
  variable_list sums(2);
  const at::Tensor* any_grad = nullptr;
  for (size_t output = 0; output < grads.size(); ++output) {
    if (!grads[output].defined()) continue;
    any_grad = &grads[output];
    Both<at::Tensor> terms =
        gradients(static_cast<Derivative>(derivatives[output]), primals, grads[output], needed);
    for (int i = 0; i < 2; ++i) {
      if (terms[i].defined())
        sums[i] = sums[i].defined() ? sums[i].add(terms[i]) : std::move(terms[i]);
    }
  }
  for (int i = 0; any_grad && i < 2; ++i) {
    if (needed[i] && !sums[i].defined())
      sums[i] = any_grad->new_zeros_symint(i == 0 ? dividend_shape : divisor_shape);
  }
  return sums;
}

// Compiled autograd calls the backward pass with its state as a list of values.
template <class... Values>
struct Packing {
  static std::vector<c10::IValue> pack(const Values&... values) {
    return {compiled::IValuePacker<Values>::pack(values)...};
  }
  static std::tuple<Values...> unpack(const std::vector<c10::IValue>& packed) {
    auto value = packed.begin();
    return {compiled::IValuePacker<Values>::unpack(*value++)...};
  }
  static std::vector<at::TypePtr> schema() {
    return {compiled::IValuePacker<Values>::packed_type()...};
  }
};
using MaybeTensor = std::optional<at::Tensor>;
using State = Packing<std::vector<int64_t>, bool, MaybeTensor, at::Scalar, Shape, bool, MaybeTensor,
                      at::Scalar, Shape, bool>;

variable_list backward_from_state(const variable_list& grads,
                                  const std::vector<c10::IValue>& state) {
  const auto [derivatives, sums_dividend, x, x_scalar, x_shape, needs_x, y, y_scalar, y_shape,
              needs_y] = State::unpack(state);
  const Primals primals{x ? Value(*x) : x_scalar, y ? Value(*y) : y_scalar, sums_dividend};
  return backward(grads, derivatives, primals, {needs_x, needs_y}, x_shape, y_shape);
}

struct SavedOperand {
  void save(const Operand& operand, bool is_used) {
    if (is_used && operand.scalar()) scalar = *operand.scalar();
    if (is_used && operand.tensor()) tensor = SavedVariable(*operand.tensor(), false);
  }
  MaybeTensor unpack() const {
    at::Tensor unpacked = tensor.unpack();
    return unpacked.defined() ? MaybeTensor(std::move(unpacked)) : std::nullopt;
  }
  Value value() const {
    MaybeTensor unpacked = unpack();
    return unpacked ? Value(std::move(*unpacked)) : scalar;
  }

  SavedVariable tensor;
  at::Scalar scalar;
  Shape shape;  // if its gradient may be all zeros
};

class DivisionBackward final : public torch::autograd::TraceableFunction {
 public:
  DivisionBackward(const Invocation& given, const at::Tensor& result) {
    const auto input = [](const Operand& operand) {
      return operand.tensor() ? *operand.tensor() : at::Tensor();
    };
    set_next_edges(torch::autograd::collect_next_edges(input(given.self), input(given.other)));
    Both<bool> used{};
    for (const Derivative derivative : given.op.mode(given.mode).derivatives) {
      derivatives_.push_back(static_cast<int64_t>(derivative));
      const Both<bool> uses =
          operands_used(derivative, {should_compute_output(0), should_compute_output(1)});
      used = {used[0] || uses[0], used[1] || uses[1]};
      if (derivative == Derivative::Zero) {
        dividend_.shape = given.self.sizes().vec();
        divisor_.shape = given.other.sizes().vec();
      }
    }
    sums_dividend_ = used[1] && given.self.tensor() &&
                     !known_equal(given.self.tensor()->sym_numel(), result.sym_numel());
    divisor_.save(given.other, used[1]);
    dividend_.save(given.self, used[0]);
  }

  std::string name() const override { return "DivisionBackward"; }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    dividend_.tensor.reset_data();
    divisor_.tensor.reset_data();
  }

  variable_list apply(variable_list&& grads) override {
    const std::lock_guard lock(mutex_);
    return backward(grads, derivatives_, {dividend_.value(), divisor_.value(), sums_dividend_},
                    {task_should_compute_output(0), task_should_compute_output(1)}, dividend_.shape,
                    divisor_.shape);
  }

  void compiled_args(compiled::CompiledNodeArgs& args) const override {
    args.collect(c10::IntArrayRef(derivatives_));
    args.collect(sums_dividend_);
    for (const SavedOperand* operand : {&dividend_, &divisor_}) {
      args.collect(operand->tensor, false);
      args.collect(operand->scalar);
      args.collect(operand->shape);
    }
  }

  variable_list apply_with_saved(const variable_list& grads,
                                 compiled::SwapSavedVariables& saved) override {
    const auto& compiler = compiled::getPyCompilerInterface();
    [[maybe_unused]] static const std::string bound = compiler->bind_function(
        saved.get_py_compiler(), name(), backward_from_state, State::schema());
    for_each_swapped([&](auto& member) { saved.before(member); });
    const auto state = State::pack(c10::IntArrayRef(derivatives_).vec(), sums_dividend_,
                                   dividend_.unpack(), dividend_.scalar, dividend_.shape,
                                   task_should_compute_output(0), divisor_.unpack(),
                                   divisor_.scalar, divisor_.shape, task_should_compute_output(1));
    const auto outputs = compiled::get_input_metadata(next_edges());
    variable_list result = compiler->call_function(
        saved.get_py_compiler(), "apply_functional", name(), grads, state,
        compiled::IValuePacker<std::decay_t<decltype(outputs)>>::pack(outputs));
    for_each_swapped([&](auto& member) { saved.after(member); });
    return result;
  }

 private:
  template <class Function>
  void for_each_swapped(Function function) {
    for (SavedOperand* operand : {&dividend_, &divisor_}) {
      function(operand->tensor);
      function(operand->scalar);
      function(operand->shape);
    }
  }

  c10::SmallVector<int64_t, kMostOutputs> derivatives_;
  bool sums_dividend_;
  SavedOperand dividend_, divisor_;
};

}  // namespace

void record(const Invocation& invocation, const Results& results) {
  const auto node = make_node<DivisionBackward>(invocation, results[0]);
  for (const at::Tensor& result : results) torch::autograd::set_history(result, node);
}

}  // namespace divv3::autograd
