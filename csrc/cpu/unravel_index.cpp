// torch_divv3::unravel_index on the CPU: one divmod for each dimension, while a block of indices is
// in the cache. The other devices and the tracers are in torch_divv3/_decompositions/unravel.py.
#include <ATen/EmptyTensor.h>
#include <torch/library.h>

#include <atomic>

#include "cpu/capability.h"
#include "cpu/loops/huge_pages.h"
#include "cpu/loops/threads.h"

namespace divv3::cpu {
namespace {

constexpr int64_t kIndicesPerBlock = 1024;

// Returns false if an index lies outside the shape.
bool unravel_block(const int64_t* indices, c10::IntArrayRef shape,
                   c10::ArrayRef<int64_t*> coordinates, int64_t first, int64_t count) {
  static const auto divmod =
      active_kernels().row_kernel(kernels::Element::Long, DivisionKind::DivMod);
  const auto block = [](const int64_t* data, int64_t step = sizeof(int64_t)) {
    return kernels::Block{reinterpret_cast<char*>(const_cast<int64_t*>(data)), step, 0};
  };
  // The outermost coordinate holds the quotient so far.
  int64_t* const outermost = coordinates[0] + first;
  const int64_t* quotient = indices + first;
  if (shape.size() == 1) std::copy_n(quotient, count, outermost);
  for (size_t dim = shape.size() - 1; dim > 0; --dim, quotient = outermost) {
    const kernels::Rows rows{{block(outermost), block(coordinates[dim] + first)},
                             block(quotient),
                             block(&shape[dim], 0),
                             count,
                             1,
                             false};
    if (!divmod(rows)) return false;
  }
  uint64_t signs = 0;
#pragma omp simd reduction(| : signs)
  for (int64_t i = 0; i < count; ++i)
    signs |= outermost[i] | (uint64_t(shape[0]) - 1 - outermost[i]);
  return signs >> 63 == 0;
}

[[noreturn]] void refuse_index(const at::Tensor& given, const at::Tensor& flat,
                               c10::IntArrayRef shape) {
  const int64_t least = flat.min().item<int64_t>(), greatest = flat.max().item<int64_t>();
  TORCH_CHECK_VALUE(least >= 0 || given.is_signed(), "torch_divv3::unravel_index: index ",
                    uint64_t(least), " is outside the range of int64");
  TORCH_CHECK_VALUE(false, "torch_divv3::unravel_index: index ", least < 0 ? least : greatest,
                    " is outside the shape ", shape);
}

std::vector<at::Tensor> unravel_index(const at::Tensor& given, c10::IntArrayRef shape) {
  TORCH_CHECK_TYPE(c10::isIntegralType(given.scalar_type(), false),
                   "torch_divv3::unravel_index: indices must be integers, but have dtype ",
                   given.scalar_type());
  TORCH_CHECK_VALUE(!shape.empty() && *std::min_element(shape.begin(), shape.end()) >= 0,
                    "torch_divv3::unravel_index: ", shape, " is not a shape with dimensions");
  const at::Tensor indices =
      (given.scalar_type() == at::kLong ? given : given.to(at::kLong)).contiguous();
  std::vector<at::Tensor> results;
  c10::SmallVector<int64_t*, 8> coordinates;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    results.push_back(at::detail::empty_cpu(indices.sizes(), at::kLong));
    advise_huge_pages(results.back());
    coordinates.push_back(results.back().mutable_data_ptr<int64_t>());
  }
  std::atomic<bool> inside{true};
  share_out(indices.numel(), grain_size(sizeof(int64_t) * shape.size()),
            [&](int64_t begin, int64_t end) {
              for (int64_t first = begin; first < end; first += kIndicesPerBlock) {
                if (!unravel_block(indices.const_data_ptr<int64_t>(), shape, coordinates, first,
                                   std::min(kIndicesPerBlock, end - first)))
                  inside = false;
              }
            });
  if (!inside) refuse_index(given, indices.flatten(), shape);
  return results;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("unravel_index(Tensor indices, SymInt[] shape) -> Tensor[]",
              {at::Tag::pt2_compliant_tag});
  library.impl("unravel_index", c10::DispatchKey::CPU, TORCH_FN(unravel_index));
}

}  // namespace divv3::cpu
