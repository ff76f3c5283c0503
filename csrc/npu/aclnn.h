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

  // A CPU tensor becomes a scalar of its dtype.
  void* describe(const at::Tensor& tensor);
  void* describe(const at::Scalar& scalar);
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

  void* describe_scalar(const at::Tensor& scalar);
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

// An operator with a second form, for when its second operand is a scalar: see steps.h.
template <class... Rest>
struct Binary {
  Binary(const char* tensor_form, const char* scalar_form)
      : by_tensor(tensor_form), by_scalar(scalar_form) {}

  void operator()(const at::Tensor& x, const at::Tensor& y, const Rest&... rest) const {
    (y.is_cpu() ? by_scalar : by_tensor)(x, y, rest...);
  }

  Aclnn<at::Tensor, at::Tensor, Rest...> by_tensor, by_scalar;
};

// The output is the last argument, except for the in-place operators, where it is the first.
// Above each is where CANN's ops-math 9.1.0 plans it. The scalar forms hand their kernel the scalar
// unchanged, if it has the tensor's dtype; routes.cpp knows the exceptions.
namespace aclnn {

using at::Scalar;
using at::Tensor;

// aclnn_abs.cpp
inline const Aclnn<Tensor, Tensor> Abs{"aclnnAbs"};
// aclnn_add.cpp:368
inline const Aclnn<Tensor, Tensor, Scalar, Tensor> Add{"aclnnAdd"};
// aclnn_addcmul.cpp:237
inline const Aclnn<Tensor, Tensor, Tensor, Scalar, Tensor> Addcmul{"aclnnAddcmul"};
// aclnn_all.cpp:292
inline const Aclnn<Tensor, at::IntArrayRef, bool, Tensor> All{"aclnnAll"};
// aclnn_bitwise_and_scalar.cpp:194
inline const Aclnn<Tensor, Tensor, Tensor> AndScalar{"aclnnBitwiseAndScalar"};
// aclnn_ceil.cpp
inline const Aclnn<Tensor, Tensor> Ceil{"aclnnCeil"};
// aclnn_clamp.cpp:387
inline const Aclnn<Tensor, Scalar, Scalar, Tensor> Clamp{"aclnnClamp"};
// aclnn_div.cpp:556, 696
inline const Binary<Tensor> Div{"aclnnDiv", "aclnnDivs"};
// aclnn_div.cpp:819, 944
inline const Binary<int, Tensor> DivMod{"aclnnDivMod", "aclnnDivMods"};
// div_v3.h
inline const Aclnn<Tensor, Tensor, int64_t, Tensor> DivV3{"aclnnDivV3"};
// aclnn_eq_tensor.cpp, aclnn_eq_scalar.cpp:330
inline const Binary<Tensor> Eq{"aclnnEqTensor", "aclnnEqScalar"};
// aclnn_floor.cpp:96
inline const Aclnn<Tensor, Tensor> Floor{"aclnnFloor"};
// aclnn_floor_divide.cpp:245, 338
inline const Binary<Tensor> FloorDivide{"aclnnFloorDivide", "aclnnFloorDivides"};
// aclnn_fmod_tensor.cpp:148, aclnn_fmod_scalar.cpp:205
inline const Binary<Tensor> Fmod{"aclnnFmodTensor", "aclnnFmodScalar"};
// aclnn_gt_tensor.cpp:202, aclnn_gt_scalar.cpp:184, 268
inline const Binary<Tensor> Gt{"aclnnGtTensor", "aclnnGtScalar"};
// aclnn_copy.cpp:129
inline const Aclnn<Tensor, Tensor> InplaceCopy{"aclnnInplaceCopy"};
// aclnn_fill_scalar.cpp:137
inline const Aclnn<Tensor, Scalar> InplaceFillScalar{"aclnnInplaceFillScalar"};
// aclnn_logical_and.cpp:132
inline const Aclnn<Tensor, Tensor, Tensor> LogicalAnd{"aclnnLogicalAnd"};
// aclnn_lt_scalar.cpp:318, 391
inline const Aclnn<Tensor, Tensor, Tensor> LtScalar{"aclnnLtScalar"};
// aclnn_mul.cpp:609, 414
inline const Binary<Tensor> Mul{"aclnnMul", "aclnnMuls"};
// aclnn_ne_tensor.cpp:207
inline const Aclnn<Tensor, Tensor, Tensor> Ne{"aclnnNeTensor"};
// aclnn_neg.cpp:121
inline const Aclnn<Tensor, Tensor> Neg{"aclnnNeg"};
// aclnn_remainder.cpp:526, 584
inline const Binary<Tensor> Remainder{"aclnnRemainderTensorTensor", "aclnnRemainderTensorScalar"};
// aclnn_round.cpp:105
inline const Aclnn<Tensor, Tensor> Round{"aclnnRound"};
// aclnn_sign.cpp
inline const Aclnn<Tensor, Tensor> Sign{"aclnnSign"};
// aclnn_sub.cpp:322, 489
inline const Binary<Scalar, Tensor> Sub{"aclnnSub", "aclnnSubs"};
// aclnn_s_where.cpp:130
inline const Aclnn<Tensor, Tensor, Tensor, Tensor> SWhere{"aclnnSWhere"};

}  // namespace aclnn
}  // namespace divv3::npu
