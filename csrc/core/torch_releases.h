// Where the C++ interfaces of PyTorch's releases differ.
#pragma once

#include <c10/core/SymBool.h>
#include <c10/util/intrusive_ptr.h>

#include <memory>
#include <optional>

namespace divv3 {

// Guards on `condition`, unless it depends on data: then the answer is no.
inline bool guard_or_false(const c10::SymBool& condition) {
#ifdef TORCH_GUARD_OR_FALSE  // from 2.8
  return TORCH_GUARD_OR_FALSE(condition);
#else
  return condition.has_hint() && condition.guard_bool(__FILE__, __LINE__);
#endif
}

// Older releases can name dimensions, and only their own kernels pass the names on.
template <class Tensor>
auto has_names(const Tensor& tensor) -> decltype(tensor.has_names()) {
  return tensor.has_names();
}
template <class... Tensor>
bool has_names(const Tensor&...) {
  return false;
}

template <class Tensor>
auto unnamed(const Tensor& tensor, int) -> decltype(tensor.rename(std::nullopt)) {
  return tensor.has_names() ? tensor.rename(std::nullopt) : tensor;
}
template <class Tensor>
Tensor unnamed(const Tensor& tensor, long) {
  return tensor;
}
template <class Tensor>
Tensor without_names(const Tensor& tensor) {
  return unnamed(tensor, 0);
}

// Older releases hold autograd's nodes by shared_ptr.
template <class Node, class... Arguments>
auto make_node(const Arguments&... arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>) {
    return c10::make_intrusive<Node>(arguments...);
  } else {
    return std::shared_ptr<Node>(new Node(arguments...), [](auto* node) { deleteNode(node); });
  }
}

}  // namespace divv3
