// Sums for the backward pass, and the search for a zero divisor.
#include "plan.h"

using namespace fake_cann;

namespace {

// Folds the dimensions `dims` of `self`, or all of them if there are none.
Task reduce(const Node& self, IntArray dims, bool keep_dims, Tensor out, Value start,
            Value (*fold)(Value, Value)) {
  const auto rank = static_cast<int64_t>(self.shape.size());
  std::vector<bool> is_folded(rank, dims->values.empty());
  for (const int64_t dim : dims->values) {
    const int64_t bound = std::max<int64_t>(rank, 1);  // a 0-dim tensor has the dimensions 0 and -1
    require(dim >= -bound && dim < bound, "a dimension is out of range");
    if (rank > 0) {
      is_folded[(dim + rank) % rank] = true;
    }
  }
  Shape shape;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!is_folded[dim] || keep_dims) {
      shape.push_back(is_folded[dim] ? 1 : self.shape[dim]);
    }
  }
  require(shape == out->sizes, "out does not have the reduced shape");

  last_kernel("Reduce", {self});

  return [=, target = *out] {
    const std::vector<Value> values = self.read(self.shape);
    std::vector<Value> results(element_count(target.sizes), start);
    for (size_t index = 0; index < values.size(); ++index) {
      int64_t rest = index;
      int64_t slot = 0;
      int64_t stride = 1;
      for (int64_t dim = rank - 1; dim >= 0; --dim) {
        if (!is_folded[dim]) {
          slot += rest % self.shape[dim] * stride;
          stride *= self.shape[dim];
        }
        rest /= self.shape[dim];
      }
      results[slot] = fold(results[slot], values[index]);
    }
    target.write(results);
  };
}

}  // namespace

ACLNN(aclnnReduceSum, (Tensor self, IntArray dims, bool keep_dims, aclDataType dtype, Tensor out),
      (self, dims, keep_dims, dtype, out)) {
  require(arithmetic_dtypes().contains(self->dtype), "a dtype is not supported");
  require(dtype == out->dtype, "out does not have the dtype asked for");
  return reduce(input(self), dims, keep_dims, out, 0, [](Value sum, Value x) { return sum + x; });
}

ACLNN(aclnnAll, (Tensor self, IntArray dims, bool keep_dims, Tensor out),
      (self, dims, keep_dims, out)) {
  require((kFloats | kIntegers).contains(self->dtype), "a dtype is not supported");
  require(out->dtype == ACL_BOOL || out->dtype == ACL_UINT8, "out is not a mask");
  // aclnn_all.cpp:299
  return reduce(cast(input(self), ACL_BOOL), dims, keep_dims, out, 1,
                [](Value all, Value x) { return x == Value(0) ? x : all; });
}
