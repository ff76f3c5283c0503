#include "placement.h"

#include <algorithm>
#include <map>
#include <utility>

#include "elementwise.h"

namespace fake_cann {
namespace {

auto& ai_cpu_kernels = *new std::string;

void record(const std::string& kernel) { ai_cpu_kernels += kernel + " "; }

// In some order of its dimensions, the tensor is contiguous.
bool is_dense(const aclTensor& tensor) {
  int64_t span = 1;
  for (size_t dim = 0; dim < tensor.sizes.size(); ++dim) {
    span += (tensor.sizes[dim] - 1) * tensor.strides[dim];
  }
  return element_count(tensor.sizes) == 0 || span == element_count(tensor.sizes);
}

}  // namespace

void place_kernel(const std::string& kernel, aclDataType dtype) {
  static const Dtypes floats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT};
  static const Dtypes common = floats | Dtypes{ACL_INT8, ACL_UINT8, ACL_INT32, ACL_INT64};
  static const std::map<std::string, Dtypes> on_ai_core = {
      {"Add", common | Dtypes{ACL_BOOL, ACL_COMPLEX64}},
      {"Equal", common | Dtypes{ACL_BOOL}},
      {"Fill", floats | Dtypes{ACL_BOOL, ACL_INT8, ACL_INT32, ACL_INT64}},
      {"FloorDiv", common},
      {"Greater", common},
      {"LogicalAnd", {ACL_BOOL}},
      {"Mul", common | Dtypes{ACL_BOOL, ACL_COMPLEX64}},
      {"Neg", floats | Dtypes{ACL_INT8, ACL_INT32, ACL_INT64}},
      {"NotEqual", common | Dtypes{ACL_BOOL}},
      {"RealDiv", floats},
      {"Round", floats},
      {"SelectV2", common | Dtypes{ACL_BOOL}},
  };
  if (!on_ai_core.at(kernel).contains(dtype)) {
    record(kernel);
  }
}

void place_cast(aclDataType from, aclDataType to) {
  static const Dtypes floats = {ACL_FLOAT16, ACL_BF16, ACL_FLOAT};
  static const Dtypes integers = {ACL_INT8,  ACL_UINT8,  ACL_INT16, ACL_UINT16,
                                  ACL_INT32, ACL_UINT32, ACL_INT64};
  static const Dtypes everyday = floats | Dtypes{ACL_BOOL, ACL_INT8, ACL_INT32, ACL_INT64};
  static const std::map<aclDataType, Dtypes> on_ai_core = {
      {ACL_FLOAT, everyday | Dtypes{ACL_UINT8, ACL_INT16}},
      {ACL_FLOAT16, everyday | Dtypes{ACL_UINT8, ACL_INT16}},
      {ACL_BF16, everyday | Dtypes{ACL_UINT8}},
      {ACL_BOOL, everyday | Dtypes{ACL_UINT8}},
      {ACL_INT8, everyday | integers},
      {ACL_UINT8, floats | integers},
      {ACL_INT16, integers | Dtypes{ACL_FLOAT16, ACL_FLOAT}},
      {ACL_UINT16, integers},
      {ACL_INT32, everyday | integers},
      {ACL_UINT32, integers},
      {ACL_INT64, everyday | integers},
  };
  if (from != to && !(on_ai_core.contains(from) && on_ai_core.at(from).contains(to))) {
    record("Cast");
  }
}

// The AI Core writes a few patterns of gaps, but none is counted on.
void place_store(Tensor out) {
  if (is_dense(*out)) {
    return;
  }
  require(!kWideUnsigned.contains(out->dtype), "ViewCopy on the AI CPU lacks this dtype");
  record("ViewCopy");
}

// The kernels planned for the AI CPU since the last call, separated by spaces.
extern "C" const char* fake_cann_take_ai_cpu_kernels() {
  const auto held = lock();
  thread_local std::string taken;
  taken = std::exchange(ai_cpu_kernels, "");
  return taken.c_str();
}

}  // namespace fake_cann
