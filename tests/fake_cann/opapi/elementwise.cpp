#include "elementwise.h"

#include "placement.h"

namespace fake_cann {

Dtypes operator|(Dtypes a, const Dtypes& b) {
  a.insert(b.begin(), b.end());
  return a;
}

Dtypes arithmetic_dtypes() { return kFloats | kIntegers | kComplexes; }

Dtypes all_dtypes() { return arithmetic_dtypes() | kWideUnsigned; }

aclDataType common_dtype(const Dtypes& supported, Tensor self, Tensor other) {
  require(supported.contains(self->dtype) && supported.contains(other->dtype),
          "a dtype is not supported");
  const aclDataType common = promote(self->dtype, other->dtype);
  require(common != ACL_DT_UNDEFINED, "this mix of dtypes is not modelled");
  place_cast(self->dtype, common);
  place_cast(other->dtype, common);
  return common;
}

void require_castable(aclDataType result, Tensor out) {
  require(kind_of(result) <= kind_of(out->dtype), "the result cannot be cast to out's dtype");
}

Task elementwise(const std::vector<Tensor>& inputs, Tensor out, aclDataType result,
                 Formula formula) {
  // The task holds copies: the caller destroys the descriptors long before it runs.
  std::vector<aclTensor> sources;
  std::optional<Shape> shape = Shape{};
  for (const Tensor input : inputs) {
    sources.push_back(*input);
    shape = broadcast(*shape, input->sizes);
    require(shape.has_value(), "the shapes do not broadcast");
  }
  require(*shape == out->sizes, "out does not have the broadcast shape");
  place_cast(result, out->dtype);
  place_store(out);

  return [sources, target = *out, result, formula] {
    std::vector<std::vector<Value>> columns;
    for (const aclTensor& source : sources) {
      columns.push_back(source.read(target.sizes));
    }
    std::vector<Value> results(element_count(target.sizes));
    std::vector<Value> operands(columns.size());
    for (size_t index = 0; index < results.size(); ++index) {
      for (size_t operand = 0; operand < columns.size(); ++operand) {
        operands[operand] = columns[operand][index];
      }
      results[index] = cast(cast(formula(operands), result, result), result, target.dtype);
    }
    target.write(results);
  };
}

}  // namespace fake_cann
