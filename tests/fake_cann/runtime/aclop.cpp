// The old single-operator interface. torch_npu converts between ND and the private formats with
// its Identity operator, and drops to it for any operator that aclnn lacks; those fail.
#include <acl/acl_op_compiler.h>

#include <cstring>
#include <vector>

#include "runtime.h"

struct aclTensorDesc {
  aclDataType dtype;
  std::vector<int64_t> sizes;
  aclFormat format;
  std::vector<int64_t> storage_sizes;
};

struct aclDataBuffer {
  char* data;
  size_t bytes;
};

struct aclopAttr {};

namespace {

int64_t product(const std::vector<int64_t>& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    count *= size;
  }
  return count;
}

// Where element `index` of the row-major tensor lies in its storage.
int64_t storage_index(const aclTensorDesc& tensor, int64_t index) {
  const auto& sizes = tensor.sizes;
  const auto& stored = tensor.storage_sizes;
  if (tensor.format == ACL_FORMAT_FRACTAL_NZ) {
    // [..., rows, columns] is stored as [..., column tiles, row tiles, tile rows, tile columns].
    const int64_t columns = sizes.end()[-1];
    const int64_t rows = sizes.end()[-2];
    const int64_t tile_columns = stored.end()[-1];
    const int64_t padded_rows = stored.end()[-3] * stored.end()[-2];
    const int64_t column = index % columns;
    const int64_t row = index / columns % rows;
    const int64_t tile = index / (rows * columns) * stored.end()[-4] + column / tile_columns;
    return (tile * padded_rows + row) * tile_columns + column % tile_columns;
  }
  if (tensor.format == ACL_FORMAT_NC1HWC0) {
    // [N, C, H, W] is stored as [N, channel groups, H, W, channels of a group].
    const int64_t pixels = sizes[2] * sizes[3];
    const int64_t channel = index / pixels % sizes[1];
    const int64_t group = index / (pixels * sizes[1]) * stored[1] + channel / stored[4];
    return (group * pixels + index % pixels) * stored[4] + channel % stored[4];
  }
  return index;
}

bool is_modelled(const aclTensorDesc& tensor) {
  return tensor.format == ACL_FORMAT_ND || tensor.format == ACL_FORMAT_NCHW ||
         (tensor.format == ACL_FORMAT_FRACTAL_NZ && tensor.sizes.size() >= 2) ||
         (tensor.format == ACL_FORMAT_NC1HWC0 && tensor.sizes.size() == 4);
}

}  // namespace

extern "C" {

aclTensorDesc* aclCreateTensorDesc(aclDataType dtype, int rank, const int64_t* sizes,
                                   aclFormat format) {
  return new aclTensorDesc{dtype, {sizes, sizes + rank}, format, {sizes, sizes + rank}};
}

void aclDestroyTensorDesc(const aclTensorDesc* tensor) { delete tensor; }

aclError aclSetTensorFormat(aclTensorDesc* tensor, aclFormat format) {
  tensor->format = format;
  return ACL_SUCCESS;
}

aclError aclSetTensorShape(aclTensorDesc* tensor, int rank, const int64_t* sizes) {
  tensor->storage_sizes.assign(sizes, sizes + rank);
  return ACL_SUCCESS;
}

aclDataType aclGetTensorDescType(const aclTensorDesc* tensor) { return tensor->dtype; }

aclFormat aclGetTensorDescFormat(const aclTensorDesc* tensor) { return tensor->format; }

size_t aclGetTensorDescNumDims(const aclTensorDesc* tensor) { return tensor->sizes.size(); }

aclError aclGetTensorDescDimV2(const aclTensorDesc* tensor, size_t dim, int64_t* size) {
  *size = tensor->sizes.at(dim);
  return ACL_SUCCESS;
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t bytes) {
  return new aclDataBuffer{static_cast<char*>(data), bytes};
}

aclError aclDestroyDataBuffer(const aclDataBuffer* buffer) {
  delete buffer;
  return ACL_SUCCESS;
}

aclopAttr* aclopCreateAttr() { return new aclopAttr; }

void aclopDestroyAttr(const aclopAttr* attributes) { delete attributes; }

aclError aclopCompileAndExecute(const char* name, int, const aclTensorDesc* const input_descs[],
                                const aclDataBuffer* const inputs[], int,
                                const aclTensorDesc* const output_descs[],
                                aclDataBuffer* const outputs[], const aclopAttr*, aclopEngineType,
                                aclopCompileType, const char*, aclrtStream stream) {
  if (std::strcmp(name, "Identity") != 0) {
    return fake_cann::fail(ACL_ERROR_OP_NOT_FOUND, std::string(name) + " is not modelled");
  }
  const aclTensorDesc from = *input_descs[0];
  const aclTensorDesc to = *output_descs[0];
  if (!is_modelled(from) || !is_modelled(to)) {
    return fake_cann::fail(ACL_ERROR_FORMAT_NOT_MATCH, "this format is not modelled");
  }
  return fake_cann::enqueue(stream, [from, to, source = *inputs[0], target = *outputs[0]] {
    const size_t item = target.bytes / product(to.storage_sizes);
    for (int64_t index = 0; index < product(from.sizes); ++index) {
      std::memcpy(target.data + storage_index(to, index) * item,
                  source.data + storage_index(from, index) * item, item);
    }
  });
}

}  // extern "C"
