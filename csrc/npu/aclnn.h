// CANN's operators, called in two phases on the current stream through torch_npu's task queue.
// The caller sets the device.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <mutex>
#include <type_traits>

struct aclOpExecutor;

namespace divv3::npu {

// An operator's two entry points, looked up on first use: opening CANN's libraries is slow.
class EntryPoints {
 public:
  explicit EntryPoints(const char* name) : name_(name) {}

  const char* name() const { return name_; }
  bool is_installed() const;

 private:
  friend class Launch;

  const char* name_;
  mutable std::once_flag looked_up_;
  mutable void* plan_ = nullptr;
  mutable void* run_ = nullptr;
};

// One call. Whatever it creates is destroyed whether or not the call gets as far as the device.
class Launch {
 public:
  explicit Launch(const EntryPoints& entry_points);

  void* describe(const at::Tensor& tensor);
  void* describe(const at::Scalar& number);
  void* describe(at::IntArrayRef integers);
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Integer describe(Integer value) {
    return value;
  }

  template <class... Described>
  void start(Described... arguments) {
    using Plan = int (*)(Described..., uint64_t*, aclOpExecutor**);
    uint64_t workspace_bytes = 0;
    aclOpExecutor* executor = nullptr;
    const auto plan = reinterpret_cast<Plan>(entry_points_.plan_);
    const int status = plan(arguments..., &workspace_bytes, &executor);
    enqueue(status, workspace_bytes, executor);
  }

 private:
  struct Resources;

  void enqueue(int plan_status, uint64_t workspace_bytes, aclOpExecutor* executor);

  const EntryPoints& entry_points_;
  std::shared_ptr<Resources> resources_;
  void* stream_;
};

template <class... Parameters>
struct Aclnn : EntryPoints {
  using EntryPoints::EntryPoints;

  void operator()(const Parameters&... arguments) const {
    Launch launch(*this);
    launch.start(launch.describe(arguments)...);
  }
};

// The output is the last argument, except for the in-place operators, where it is the first.
namespace aclnn {

using at::Tensor;
using Unary = Aclnn<Tensor, Tensor>;
using Binary = Aclnn<Tensor, Tensor, Tensor>;

inline const Aclnn<Tensor, Tensor, at::Scalar, Tensor> Add{"aclnnAdd"};
inline const Aclnn<Tensor, at::IntArrayRef, bool, Tensor> All{"aclnnAll"};
inline const Unary Ceil{"aclnnCeil"};
inline const Binary Div{"aclnnDiv"};
inline const Aclnn<Tensor, Tensor, int, Tensor> DivMod{"aclnnDivMod"};
inline const Aclnn<Tensor, Tensor, int64_t, Tensor> DivV3{"aclnnDivV3"};
inline const Unary Floor{"aclnnFloor"};
inline const Binary FloorDivide{"aclnnFloorDivide"};
inline const Binary GtTensor{"aclnnGtTensor"};
inline const Aclnn<Tensor, Tensor> InplaceCopy{"aclnnInplaceCopy"};
inline const Aclnn<Tensor, at::Scalar> InplaceFillScalar{"aclnnInplaceFillScalar"};
inline const Binary LogicalAnd{"aclnnLogicalAnd"};
inline const Binary Mul{"aclnnMul"};
inline const Unary Neg{"aclnnNeg"};
inline const Binary NeTensor{"aclnnNeTensor"};
inline const Aclnn<Tensor, Tensor, at::Scalar, Tensor> Sub{"aclnnSub"};
inline const Aclnn<Tensor, Tensor, Tensor, Tensor> SWhere{"aclnnSWhere"};

}  // namespace aclnn
}  // namespace divv3::npu
