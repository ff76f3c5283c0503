// The arguments of an aclnn call.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "values.h"

namespace fake_cann {

using Shape = std::vector<int64_t>;

int64_t element_count(const Shape& shape);
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

// Whether a descriptor has been created and not yet destroyed.
bool is_live(const void* descriptor);

}  // namespace fake_cann

struct aclTensor {
  fake_cann::Shape sizes;
  fake_cann::Shape strides;
  aclDataType dtype;
  aclFormat format;
  char* first;

  // The device that holds every element, or kNoDevice.
  int device() const;
  bool has_private_format() const;
  bool is_contiguous() const;
  // Contiguous in some order of its dimensions.
  bool is_dense() const;

  // The same memory, ignoring the strides, as `count` consecutive elements.
  aclTensor flat(int64_t count) const;

  // Elements in row-major order; `read` broadcasts them to `shape`.
  std::vector<fake_cann::Value> read(const fake_cann::Shape& shape) const;
  void write(const std::vector<fake_cann::Value>& values) const;
};

struct aclScalar {
  aclDataType dtype;
  fake_cann::Value value;
};

struct aclIntArray {
  std::vector<int64_t> values;
};
