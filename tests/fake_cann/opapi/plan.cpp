#include "plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "placement.h"
#include "quirks.h"

namespace fake_cann {
namespace {

struct Step {
  std::string name;
  uint64_t written_bytes, read_bytes;  // of the workspace
};

thread_local std::vector<Step> steps;

Node add_step(const std::string& name, bool on_ai_core, const std::vector<Node>& inputs,
              Node result) {
  uint64_t read_bytes = 0;
  for (const Node& input : inputs) {
    read_bytes += input.workspace_bytes;
  }
  result.workspace_bytes = element_count(result.shape) * size_of(result.dtype);
  steps.push_back({on_ai_core ? name : "AiCpu" + name, result.workspace_bytes, read_bytes});
  return result;
}

Node moved(const std::string& name, const Node& node, const Shape& shape) {
  return add_step(name, runs_on_ai_core(name, node.dtype), {node}, {node.dtype, shape, node.read});
}

Node computed(const std::string& name, bool on_ai_core, const std::vector<Node>& inputs,
              aclDataType result, Formula formula) {
  std::optional<Shape> shape = Shape{};
  for (const Node& input : inputs) {
    require(!is_older_chip() || (input.dtype != ACL_BF16 && result != ACL_BF16),
            "this chip has no bfloat16");
    shape = broadcast(*shape, input.shape);
    require(shape.has_value(), "the shapes do not broadcast");
  }
  const auto is_broadcast = [&](const Node& input) { return input.shape != *shape; };
  const auto is_single = [](const Node& input) { return element_count(input.shape) == 1; };
  require(on_ai_core || shape->size() <= 5 || std::ranges::none_of(inputs, is_broadcast) ||
              std::ranges::any_of(inputs, is_single),
          "TensorFlow's kernels on the AI CPU broadcast only up to rank 5");
  // Kernels that only move or convert values keep subnormals in any case.
  const bool may_flush = on_ai_core && name != "Cast" && name != "SelectV2" && name != "Fill";
  const auto read = [=](const Shape& whole) {
    const auto kept = [&](Value value, aclDataType dtype) {
      const bool is_flushed = may_flush && has_quirk(Quirk::kArithmeticFlushesSubnormals) &&
                              (dtype == ACL_FLOAT || dtype == ACL_BF16) &&
                              std::abs(value.real()) < 0x1p-126;
      return is_flushed ? std::copysign(Real{0}, value.real()) : value;
    };
    std::vector<std::vector<Value>> columns;
    for (const Node& input : inputs) {
      columns.push_back(input.read(whole));
    }
    std::vector<Value> results(element_count(whole)), operands(columns.size());
    for (size_t index = 0; index < results.size(); ++index) {
      for (size_t operand = 0; operand < columns.size(); ++operand) {
        operands[operand] = kept(columns[operand][index], inputs[operand].dtype);
      }
      results[index] = kept(rounded(formula(operands), result), result);
    }
    return results;
  };
  return add_step(name, on_ai_core, inputs, {result, *shape, read});
}

// Dense blocks at one stride, as in out[:, ::2] or out[:, :3]. The AI Core also writes a few other
// patterns, which are not counted on (view_copy.cpp:125-190).
bool has_even_gaps(Tensor out) {
  int gaps = 0;
  int64_t dense_stride = 1;
  for (size_t dim = out->sizes.size(); dim-- > 0;) {
    if (out->strides[dim] < dense_stride) {
      return false;
    }
    gaps += out->strides[dim] != dense_stride;
    dense_stride = out->strides[dim] * out->sizes[dim];
  }
  return gaps == 1;
}

}  // namespace

Node input(Tensor tensor) {
  // A copy: the caller destroys the descriptors long before the task runs.
  const Node node{tensor->dtype, tensor->sizes,
                  [copy = *tensor](const Shape& whole) { return copy.read(whole); }};
  if (tensor->is_contiguous()) {
    return node;
  }
  return moved(std::ranges::count(tensor->strides, 0) ? "BroadcastTo" : "Slice", node, node.shape);
}

Node number(Scalar scalar, aclDataType dtype) {
  return {dtype,
          {},
          [value = rounded(scalar->value, dtype)](const Shape& whole) {
            return std::vector<Value>(element_count(whole), value);
          },
          0,
          true};
}

Node kernel(const std::string& name, const std::vector<Node>& inputs, aclDataType result,
            Formula formula) {
  return computed(name, runs_on_ai_core(name, inputs.back().dtype), inputs, result, formula);
}

Node cast(const Node& node, aclDataType dtype) {
  if (node.dtype == dtype) {
    return node;
  }
  return computed("Cast", casts_on_ai_core(node.dtype, dtype), {node}, dtype,
                  [from = node.dtype, dtype](const auto& v) { return cast(v[0], from, dtype); });
}

Node broadcast_to(const Node& node, const Shape& shape) {
  require(broadcast(node.shape, shape) == shape, "the shapes do not broadcast");
  return node.shape == shape ? node : moved("BroadcastTo", node, shape);
}

Task output(const Node& node, Tensor out) {
  require(node.shape == out->sizes, "out does not have the broadcast shape");
  Node result = cast(node, out->dtype);
  if (!out->is_dense()) {
    const bool on_ai_core = has_even_gaps(out) && runs_on_ai_core("Slice", out->dtype);
    require(on_ai_core || !kWideUnsigned.contains(out->dtype),
            "ViewCopy on the AI CPU lacks this dtype");
    result = add_step("ViewCopy", on_ai_core, {result}, {result.dtype, out->sizes, result.read});
  } else if (!out->is_contiguous() || steps.empty()) {
    result = moved(out->is_contiguous() ? "TensorMove" : "Transpose", result, out->sizes);
  }
  steps.back().written_bytes = 0;
  return [result, target = *out] { target.write(result.read(target.sizes)); };
}

void last_kernel(const std::string& name, const std::vector<Node>& inputs) {
  add_step(name, true, inputs, {ACL_BOOL, {0}, {}});
}

// Memory is free again once it has been read, so this is the least that CANN can need.
Cost take_cost() {
  Cost cost;
  uint64_t live_bytes = 0;
  for (const Step& step : std::exchange(steps, {})) {
    cost.kernels += step.name + " ";
    live_bytes += step.written_bytes;
    cost.workspace_bytes = std::max(cost.workspace_bytes, live_bytes);
    live_bytes -= step.read_bytes;
  }
  return cost;
}

}  // namespace fake_cann
