// The first phase of an aclnn call strings kernels together, and so does the stand-in. That gives
// each call its kernels and its workspace. The steps are those of conversion/contiguous.
#pragma once

#include "dtypes.h"

namespace fake_cann {

// An argument, a number, or what a kernel leaves in the workspace. One kernel may read it.
struct Node {
  aclDataType dtype;
  Shape shape;
  std::function<std::vector<Value>(const Shape& broadcast_to)> read;
  uint64_t workspace_bytes = 0;
  bool is_number = false;
};

// Takes a kernel unless the tensor is contiguous (contiguous.cpp:598). A few of the 950's
// operators do without it, which is not modelled.
Node input(Tensor tensor);

// Converted on the host, and passed with the launch (opbase, common_types.cpp:331).
Node number(Scalar scalar, aclDataType dtype);

using Formula = std::function<Value(const std::vector<Value>& operands)>;

// A kernel that applies `formula` to the broadcast inputs. The last one's dtype says where it runs.
Node kernel(const std::string& name, const std::vector<Node>& inputs, aclDataType result,
            Formula formula);

// Neither takes a kernel if there is nothing to do.
Node cast(const Node& node, aclDataType dtype);
Node broadcast_to(const Node& node, const Shape& shape);

// Casts to `out`. The last kernel writes a contiguous `out` itself (contiguous.cpp:679-701).
Task output(const Node& node, Tensor out);

// Counts a kernel that is not elementwise, and writes the call's result itself.
void last_kernel(const std::string& name, const std::vector<Node>& inputs);

// What has been planned since the last call.
Cost take_cost();

}  // namespace fake_cann
