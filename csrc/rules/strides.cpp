// The strides that TensorIterator gives a result on the CPU. It cannot be asked itself, because it
// takes no symbolic sizes and would convert the operands.
#include <algorithm>

#include "rules/operands.h"
#include "rules/rules.h"
#include "rules/sizes.h"

namespace divv3 {
namespace {

// Innermost first, by TensorIterator's insertion sort, which steps over pairs that no input can
// order. `compare(a, b)` is positive if dimension a belongs outside b, and zero if it cannot tell.
template <class Compare>
c10::DimVector dimension_order(int64_t rank, Compare compare) {
  c10::DimVector order;
  for (int64_t dim = rank - 1; dim >= 0; --dim) {
    order.push_back(dim);
    size_t position = order.size() - 1;
    for (size_t earlier = position; earlier-- > 0;) {
      const int comparison = compare(order[earlier], dim);
      if (comparison < 0) break;
      if (comparison > 0) {
        std::swap(order[earlier], order[position]);
        position = earlier;
      }
    }
  }
  return order;
}

// PyTorch sometimes counts a size of zero as one, and sometimes lets it zero the outer strides.
template <class Size>
c10::SmallVector<Size, c10::kDimVectorStaticSize> dense_strides(c10::ArrayRef<Size> shape,
                                                                c10::IntArrayRef order,
                                                                bool counts_zero_as_one = true) {
  c10::SmallVector<Size, c10::kDimVectorStaticSize> strides(shape.size());
  Size stride = 1;
  for (const int64_t dim : order) {
    strides[dim] = stride;
    if (dim != order.back()) stride *= counts_zero_as_one ? at_least_one(shape[dim]) : shape[dim];
  }
  return strides;
}

// `Size` is SymInt, or for speed int64_t.
template <class Size>
struct IteratorLayout {
  using Sizes = c10::ArrayRef<Size>;
  using Strides = c10::SmallVector<Size, c10::kDimVectorStaticSize>;

  static Sizes view(c10::SymIntArrayRef sizes) {
    if constexpr (std::is_same_v<Size, int64_t>) {
      return c10::asIntArrayRefUnchecked(sizes);
    } else {
      return sizes;
    }
  }

  static bool known_same(Sizes left, Sizes right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [](const Size& a, const Size& b) { return known_equal(a, b); });
  }

  static c10::DimVector contiguous_order(int64_t rank) {
    return dimension_order(rank, [](int64_t, int64_t) { return -1; });
  }

  // A broadcast dimension has no say. Of two with equal strides, the shorter goes inside.
  static int compare_strides(Sizes shape, Sizes strides, int64_t first, int64_t second) {
    if (known_equal(strides[first], 0) || known_equal(strides[second], 0)) return 0;
    if (known_less(strides[first], strides[second])) return -1;
    return known_less(strides[second], strides[first]) || known_less(shape[second], shape[first]);
  }

  // An operand as TensorIterator sees it: a copy, if it has another dtype or is a lazy view.
  class Converted {
   public:
    Converted(const Operand& operand, at::ScalarType dtype) : sizes_(view(operand.sizes())) {
      if (!operand.tensor()) return;
      strides_ = view(operand.tensor()->sym_strides());
      if ((operand.dtype() == dtype && !is_lazy(*operand.tensor())) || is_dense()) return;
      strides_ = dense_strides(sizes_, own_order());
    }

    Sizes sizes() const { return sizes_; }
    const Strides& strides() const { return strides_; }

    bool is_dense_in(c10::IntArrayRef order) const {
      Size expected = 1;
      for (const int64_t dim : order) {
        if (known_equal(sizes_[dim], 1)) continue;
        if (!known_equal(strides_[dim], expected)) return is_empty();
        expected *= sizes_[dim];
      }
      return true;
    }

    bool is_dense() const {
      return is_dense_in(dimension_order(sizes_.size(), [&](int64_t first, int64_t second) {
        return known_less(strides_[second], strides_[first]) ? 1 : -1;
      }));
    }

    Strides strides_within(Sizes shape) const {
      Strides strides(shape.size(), 0);
      const size_t missing = shape.size() - sizes_.size();
      for (size_t dim = 0; dim < sizes_.size(); ++dim) {
        const bool is_broadcast =
            known_equal(sizes_[dim], 1) && !known_equal(shape[missing + dim], 1);
        if (!is_broadcast) strides[missing + dim] = strides_[dim];
      }
      return strides;
    }

   private:
    bool is_empty() const {
      return std::any_of(sizes_.begin(), sizes_.end(),
                         [](const Size& size) { return known_equal(size, 0); });
    }

    c10::DimVector own_order() const {
      return dimension_order(sizes_.size(), [&](int64_t first, int64_t second) {
        return compare_strides(sizes_, strides_, first, second);
      });
    }

    Sizes sizes_;
    Strides strides_;
  };

  static Strides of(const Call& call) {
    const Sizes shape = view(call.shape);
    const c10::DimVector contiguous = contiguous_order(shape.size());
    const Converted left(call.self, call.dtype), right(call.other, call.dtype);
    if (known_same(left.sizes(), right.sizes())) {
      const auto both_are_dense_in = [&](c10::IntArrayRef order) {
        return left.is_dense_in(order) && right.is_dense_in(order);
      };
      if (both_are_dense_in(contiguous)) return dense_strides(shape, contiguous);
      constexpr int64_t kChannelsLast[] = {1, 3, 2, 0};
      if (shape.size() == 4 && both_are_dense_in(kChannelsLast))
        return dense_strides(shape, kChannelsLast);
      if (known_same(left.strides(), right.strides()) && left.is_dense()) return left.strides();
    }
    const Strides first = left.strides_within(shape), second = right.strides_within(shape);
    const c10::DimVector order = dimension_order(shape.size(), [&](int64_t inner, int64_t outer) {
      const int by_left = compare_strides(shape, first, inner, outer);
      return by_left != 0 ? by_left : compare_strides(shape, second, inner, outer);
    });
    return dense_strides(shape, order, /*counts_zero_as_one=*/order == contiguous);
  }
};

bool is_symbolic(const Operand& operand) {
  return operand.tensor() && operand.tensor()->unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

}  // namespace

c10::SymDimVector result_strides(const Call& call) {
  if (is_symbolic(call.self) || is_symbolic(call.other))
    return IteratorLayout<c10::SymInt>::of(call);
  return c10::SymDimVector(c10::fromIntArrayRefKnownNonNegative(IteratorLayout<int64_t>::of(call)));
}

}  // namespace divv3
