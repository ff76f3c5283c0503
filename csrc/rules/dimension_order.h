// The order of a result's dimensions in memory.
#pragma once

#include <c10/core/SymIntArrayRef.h>
#include <c10/util/DimVector.h>

#include "rules/sizes.h"

namespace divv3 {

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

}  // namespace divv3
