#include "descriptors.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "../runtime/runtime.h"

namespace fake_cann {
namespace {

auto& live_descriptors = *new std::set<const void*>;

template <typename Descriptor>
Descriptor* create(Descriptor descriptor) {
  const auto held = lock();
  auto* created = new Descriptor(std::move(descriptor));
  live_descriptors.insert(created);
  return created;
}

template <typename Descriptor>
int destroy(const Descriptor* descriptor) {
  const auto held = lock();
  if (descriptor && !live_descriptors.erase(descriptor)) {
    std::fputs("stand-in CANN: a descriptor was destroyed twice\n", stderr);
    std::abort();
  }
  delete descriptor;
  return ACL_SUCCESS;
}

// The address of row-major element `index` of `tensor` broadcast to `shape`.
char* address_of(const aclTensor& tensor, const Shape& shape, int64_t index) {
  int64_t offset = 0;
  for (size_t back = 1; back <= tensor.sizes.size(); ++back) {
    const int64_t size = *(shape.end() - back);
    if (*(tensor.sizes.end() - back) != 1) {
      offset += index % size * *(tensor.strides.end() - back);
    }
    index /= size;
  }
  return tensor.first + offset * size_of(tensor.dtype);
}

}  // namespace

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    count *= size;
  }
  return count;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) {
    return broadcast(b, a);
  }
  Shape shape = a;
  auto size = shape.end() - b.size();
  for (const int64_t other : b) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1 && other != *size) {
      return std::nullopt;
    }
    ++size;
  }
  return shape;
}

bool is_live(const void* descriptor) {
  const auto held = lock();
  return live_descriptors.contains(descriptor);
}

}  // namespace fake_cann

using namespace fake_cann;

int aclTensor::device() const {
  const char* last = address_of(*this, sizes, element_count(sizes) - 1);
  return device_holding(first, last - first + size_of(dtype));
}

bool aclTensor::has_private_format() const {
  const aclFormat plain[] = {ACL_FORMAT_ND,   ACL_FORMAT_NCL,   ACL_FORMAT_NCHW, ACL_FORMAT_NHWC,
                             ACL_FORMAT_HWCN, ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC};
  return std::ranges::count(plain, format) == 0;
}

bool aclTensor::is_contiguous() const {
  int64_t span = 1;
  for (size_t dim = sizes.size(); dim-- > 0; span *= sizes[dim]) {
    if (sizes[dim] != 1 && strides[dim] != span) {
      return element_count(sizes) == 0;
    }
  }
  return true;
}

bool aclTensor::is_dense() const {
  int64_t span = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    span += (sizes[dim] - 1) * strides[dim];
  }
  return element_count(sizes) == 0 || span == element_count(sizes);
}

aclTensor aclTensor::flat(int64_t count) const { return {{count}, {1}, dtype, format, first}; }

std::vector<Value> aclTensor::read(const Shape& shape) const {
  std::vector<Value> values(element_count(shape));
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = load(dtype, address_of(*this, shape, index));
  }
  return values;
}

void aclTensor::write(const std::vector<Value>& values) const {
  for (size_t index = 0; index < values.size(); ++index) {
    store(dtype, address_of(*this, sizes, index), values[index]);
  }
}

extern "C" {

int64_t fake_cann_live_descriptors() {
  const auto held = lock();
  return live_descriptors.size();
}

aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType dtype,
                           const int64_t* strides, int64_t offset, aclFormat format, const int64_t*,
                           uint64_t, void* storage) {
  char* first = static_cast<char*>(storage) + offset * size_of(dtype);
  return create(aclTensor{{sizes, sizes + rank}, {strides, strides + rank}, dtype, format, first});
}

aclScalar* aclCreateScalar(void* value, aclDataType dtype) {
  return create(aclScalar{dtype, load(dtype, value)});
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
  return create(aclIntArray{{values, values + count}});
}

int aclDestroyTensor(const aclTensor* tensor) { return destroy(tensor); }

int aclDestroyScalar(const aclScalar* scalar) { return destroy(scalar); }

int aclDestroyIntArray(const aclIntArray* array) { return destroy(array); }

}  // extern "C"
