// Written as PyTorch's generated nodes are: a torch::autograd::Function fails under torch.func.
#include "autograd/node.h"

#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

#include <mutex>

#include "ops/sizes.h"

namespace divv3::autograd {
namespace {

namespace compiled = torch::dynamo::autograd;
using torch::autograd::SavedVariable;
using torch::autograd::variable_list;
using Shape = std::vector<c10::SymInt>;

variable_list backward(const variable_list& grads, const Division& division,
                       std::array<bool, 2> needed, const Shape& dividend_shape,
                       const Shape& divisor_shape) {
  const at::Tensor& grad = grads[0];
  if (!grad.defined()) return variable_list(2);
  if (division.rule == Rule::Zero) {
    return {needed[0] ? grad.new_zeros_symint(dividend_shape) : at::Tensor(),
            needed[1] ? grad.new_zeros_symint(divisor_shape) : at::Tensor()};
  }
  auto [for_dividend, for_divisor] = gradients(division, grad, needed);
  return {std::move(for_dividend), std::move(for_divisor)};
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
using State = Packing<int64_t, std::optional<at::Tensor>, std::optional<at::Tensor>, at::Scalar,
                      bool, bool, bool, Shape, Shape>;

std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

variable_list backward_from_state(const variable_list& grads,
                                  const std::vector<c10::IValue>& state) {
  const auto [rule, dividend, divisor, number, sums, needs_dividend, needs_divisor, dividend_shape,
              divisor_shape] = State::unpack(state);
  const Division division{static_cast<Rule>(rule), dividend.value_or(at::Tensor()),
                          divisor.value_or(at::Tensor()), number, sums};
  return backward(grads, division, {needs_dividend, needs_divisor}, dividend_shape, divisor_shape);
}

class DivV3Backward final : public torch::autograd::TraceableFunction {
 public:
  DivV3Backward(const Division& division, const at::Tensor& result)
      : rule_(division.rule), number_(division.number) {
    set_next_edges(torch::autograd::collect_next_edges(division.dividend, division.divisor));
    if (rule_ == Rule::Zero) {
      dividend_shape_ = division.dividend.sym_sizes().vec();
      if (division.divisor.defined()) divisor_shape_ = division.divisor.sym_sizes().vec();
      return;
    }
    sums_dividend_ = !known_equal(division.dividend.sym_numel(), result.sym_numel());
    divisor_ = SavedVariable(division.divisor, false);
    if (should_compute_output(1)) dividend_ = SavedVariable(division.dividend, false);
  }

  std::string name() const override { return "DivV3Backward"; }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    dividend_.reset_data();
    divisor_.reset_data();
  }

  variable_list apply(variable_list&& grads) override {
    const std::lock_guard lock(mutex_);
    const Division division{rule_, dividend_.unpack(), divisor_.unpack(), number_, sums_dividend_};
    return backward(grads, division, {task_should_compute_output(0), task_should_compute_output(1)},
                    dividend_shape_, divisor_shape_);
  }

  void compiled_args(compiled::CompiledNodeArgs& args) const override {
    args.collect(static_cast<int64_t>(rule_));
    args.collect(sums_dividend_);
    args.collect(dividend_, false);
    args.collect(divisor_, false);
    args.collect(number_);
    args.collect(dividend_shape_);
    args.collect(divisor_shape_);
  }

  variable_list apply_with_saved(const variable_list& grads,
                                 compiled::SwapSavedVariables& saved) override {
    const auto& compiler = compiled::getPyCompilerInterface();
    [[maybe_unused]] static const std::string bound = compiler->bind_function(
        saved.get_py_compiler(), name(), backward_from_state, State::schema());
    for_each_swapped([&](auto& member) { saved.before(member); });
    const auto state = State::pack(static_cast<int64_t>(rule_), if_defined(dividend_.unpack()),
                                   if_defined(divisor_.unpack()), number_, sums_dividend_,
                                   task_should_compute_output(0), task_should_compute_output(1),
                                   dividend_shape_, divisor_shape_);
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
    function(dividend_);
    function(divisor_);
    function(number_);
    function(dividend_shape_);
    function(divisor_shape_);
  }

  Rule rule_;
  bool sums_dividend_ = false;
  SavedVariable dividend_, divisor_;
  at::Scalar number_;
  Shape dividend_shape_, divisor_shape_;
};

// Older releases of PyTorch hold nodes by shared_ptr.
template <class Node, class... Arguments>
auto make_node(const Arguments&... arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>) {
    return c10::make_intrusive<Node>(arguments...);
  } else {
    return std::shared_ptr<Node>(new Node(arguments...), [](auto* node) { deleteNode(node); });
  }
}

}  // namespace

void record_division(const Division& division, const at::Tensor& result) {
  torch::autograd::set_history(result, make_node<DivV3Backward>(division, result));
}

}  // namespace divv3::autograd
