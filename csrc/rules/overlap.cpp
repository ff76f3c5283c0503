#include "rules/overlap.h"

#include <c10/util/SmallVector.h>

#include <algorithm>
#include <numeric>

namespace divv3 {
namespace {

// Can a sum of strides, each taken between 0 and `most` times, equal a target?
class StrideSum {
 public:
  void add(int64_t stride, int64_t most) {
    if (stride == 0 || most == 0) return;
    auto* place = std::find_if(terms_.begin(), terms_.end(),
                               [&](const Term& term) { return term.stride <= stride; });
    if (place != terms_.end() && place->stride == stride) {
      place->most += most;
    } else {
      terms_.insert(place, {stride, most, 0});
    }
  }

  // Errs towards "yes" after many tries for each of the tensors' `elements`, which only contrived
  // strides need.
  bool reaches(int64_t target, int64_t elements) {
    tries_left_ = 1'000'000 + 16 * std::min<int64_t>(elements, int64_t{1} << 40);
    int64_t reach = 0;
    for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
      term->reach_after = reach;
      reach += term->stride * term->most;
    }
    return target >= 0 && search(0, target);
  }

 private:
  struct Term {
    int64_t stride, most;
    int64_t reach_after;  // the largest sum of the smaller strides
  };

  bool search(size_t index, int64_t target) {
    if (index == terms_.size()) return target == 0;
    if (--tries_left_ < 0) return true;
    const Term& term = terms_[index];
    // The larger strides add a multiple of their common divisor. The smaller must add what is left.
    int64_t divisor = 0;
    for (size_t last = index; last < terms_.size(); ++last) {
      divisor = std::gcd(divisor, terms_[last].stride);
      if (target % divisor > terms_[last].reach_after) return false;
    }
    for (int64_t times = std::min(term.most, target / term.stride);
         times >= 0 && target - times * term.stride <= term.reach_after; --times) {
      if (search(index + 1, target - times * term.stride)) return true;
    }
    return false;
  }

  c10::SmallVector<Term, 20> terms_;  // largest stride first
  int64_t tries_left_ = 0;
};

bool has_known_elements(const at::TensorBase& tensor) {
  return !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides() && tensor.numel() != 0;
}

bool has_own_storage(const at::TensorBase& tensor) {
  constexpr c10::DispatchKeySet wrappers(
      {c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper});
  return tensor.has_storage() && !tensor.key_set().has_any(wrappers);
}

bool has_address(const at::TensorBase& tensor) {
  constexpr c10::DispatchKeySet wrappers(
      {c10::DispatchKey::Python, c10::DispatchKey::Functionalize});
  return has_own_storage(tensor) && !tensor.is_meta() && !tensor.key_set().has_any(wrappers);
}

// Bytes from the first element to the end of the last.
int64_t extent(const at::TensorBase& tensor) {
  int64_t last = 0;
  const auto sizes = tensor.sizes(), strides = tensor.strides();
  for (size_t dim = 0; dim < sizes.size(); ++dim) last += (sizes[dim] - 1) * strides[dim];
  return (last + 1) * tensor.element_size();
}

bool has_same_strides(const at::TensorBase& out, const at::TensorBase& input) {
  if (out.element_size() != input.element_size()) return false;
  for (int64_t back = 1; back <= out.dim(); ++back) {
    const bool repeated = back > input.dim() || input.size(-back) == 1;
    if (out.size(-back) > 1 && (repeated || out.stride(-back) != input.stride(-back))) return false;
  }
  return true;
}

}  // namespace

bool overlaps_itself(const at::TensorBase& tensor) {
  if (!has_known_elements(tensor) || tensor.is_non_overlapping_and_dense()) return false;
  const auto sizes = tensor.sizes(), strides = tensor.strides();
  // Two indices first differ in some dimension: by at least 1 there, and either way after it.
  for (size_t first = 0; first < sizes.size(); ++first) {
    if (sizes[first] == 1) continue;
    StrideSum sum;
    sum.add(strides[first], sizes[first] - 2);
    int64_t target = -strides[first];
    for (size_t dim = first + 1; dim < sizes.size(); ++dim) {
      sum.add(strides[dim], 2 * (sizes[dim] - 1));
      target += strides[dim] * (sizes[dim] - 1);
    }
    if (sum.reaches(target, tensor.numel())) return true;
  }
  return false;
}

bool overlaps_partly(const at::TensorBase& out, const at::TensorBase& input) {
  if (out.is_same(input) || !has_known_elements(out) || !has_known_elements(input)) return false;
  int64_t distance;  // in bytes, from out to input
  if (has_address(out) && has_address(input)) {
    if (out.device() != input.device()) return false;
    // By address, because two storages can wrap one NumPy array.
    distance = reinterpret_cast<intptr_t>(input.const_data_ptr()) -
               reinterpret_cast<intptr_t>(out.const_data_ptr());
  } else if (shares_storage(out, input)) {
    distance =
        input.storage_offset() * input.element_size() - out.storage_offset() * out.element_size();
  } else {
    return false;
  }
  if (distance >= extent(out) || -distance >= extent(input)) return false;
  if (distance == 0 && has_same_strides(out, input)) return false;
  // A byte of out, counted from its start, is a byte of input, counted back from its end.
  StrideSum sum;
  for (const at::TensorBase* tensor : {&out, &input}) {
    for (int64_t dim = 0; dim < tensor->dim(); ++dim) {
      sum.add(tensor->stride(dim) * tensor->element_size(), tensor->size(dim) - 1);
    }
    sum.add(1, tensor->element_size() - 1);
  }
  return sum.reaches(distance + extent(input) - 1, out.numel() + input.numel());
}

bool shares_storage(const at::TensorBase& left, const at::TensorBase& right) {
  return left.is_same(right) ||
         (has_own_storage(left) && has_own_storage(right) && left.is_alias_of(right));
}

}  // namespace divv3
