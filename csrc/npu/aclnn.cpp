// torch_npu's EXEC_NPU_CMD_EXT is not used, because it ignores the first phase's status. Of what
// else it does, the per-stream core limits are kept. Its executor cache is only a shortcut, and
// its determinism switch changes no elementwise operator.
#include "npu/aclnn.h"

#include <acl/acl_rt.h>
#include <c10/core/Allocator.h>

#include <string>
#include <vector>

#include "npu/op_plugin.h"

namespace divv3::npu {
namespace {

// Destroys one of CANN's objects.
using Destroy = int (*)(const void*);

template <class Function>
Function find(const char* symbol) {
  const auto function = reinterpret_cast<Function>(GetOpApiFuncAddr(symbol));
  TORCH_CHECK(function, "torch_divv3: this CANN has no ", symbol);
  return function;
}

// When one of torch_npu's operators is refused, it raises before it clears its thread's key into
// CANN's executor cache. Our next launch would be stored under that key, and run in its place.
void forget_cache_key() {
  static const auto forget =
      reinterpret_cast<void (*)()>(GetOpApiFuncAddr("UnInitPTACacheThreadLocal"));
  if (forget) forget();
}

const char* recent_error() {
  const char* text = aclGetRecentErrMsg();
  return text ? text : "CANN gave no reason";
}

}  // namespace

bool EntryPoints::is_installed() const {
  std::call_once(looked_up_, [this] {
    plan_ = GetOpApiFuncAddr((std::string(name_) + "GetWorkspaceSize").c_str());
    run_ = GetOpApiFuncAddr(name_);
  });
  return plan_ && run_;
}

// No tensors are held: the allocator reuses their memory only for later work on the same stream.
struct Launch::Resources {
  std::vector<std::unique_ptr<void, Destroy>> descriptors;
  std::unique_ptr<aclOpExecutor, Destroy> executor{nullptr, nullptr};

  void* keep(void* descriptor, Destroy destroy) {
    return descriptors.emplace_back(descriptor, destroy).get();
  }
};

Launch::Launch(const EntryPoints& entry_points)
    : entry_points_(entry_points),
      resources_(std::make_shared<Resources>()),
      stream_(GetAclStream()) {
  TORCH_CHECK(entry_points.is_installed(), "torch_divv3: this CANN has no ", entry_points.name(),
              "; install CANN's operator package for this chip, and source its set_env.sh");
  forget_cache_key();
}

void* Launch::describe(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return describe_scalar(tensor);
  static const Destroy destroy = find<Destroy>("aclDestroyTensor");
  return resources_->keep(ConvertType(tensor), destroy);
}

// torch_npu's scalars are all int64 or float64, to which CANN would promote the other operand.
void* Launch::describe_scalar(const at::Tensor& scalar) {
  static const Destroy destroy = find<Destroy>("aclDestroyScalar");
  static const auto create = find<void* (*)(const void*, aclDataType)>("aclCreateScalar");
  return resources_->keep(create(scalar.const_data_ptr(), ConvertType(scalar.scalar_type())),
                          destroy);
}

void* Launch::describe(const at::Scalar& scalar) {
  static const Destroy destroy = find<Destroy>("aclDestroyScalar");
  return resources_->keep(ConvertType(scalar), destroy);
}

void* Launch::describe(at::IntArrayRef integers) {
  static const Destroy destroy = find<Destroy>("aclDestroyIntArray");
  return resources_->keep(ConvertType(integers), destroy);
}

void Launch::enqueue(int plan_status, uint64_t workspace_bytes, aclOpExecutor* executor) {
  TORCH_CHECK(plan_status == 0, "torch_divv3: ", entry_points_.name(),
              "GetWorkspaceSize failed with status ", plan_status, ": ", recent_error());
  static const Destroy destroy = find<Destroy>("aclDestroyAclOpExecutor");
  resources_->executor = {executor, destroy};
  const c10::DataPtr workspace = c10::GetAllocator(c10::kPrivateUse1)->allocate(workspace_bytes);

  using Run = int (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);
  const auto second_phase = [run = reinterpret_cast<Run>(entry_points_.run_), owned = resources_,
                             address = workspace.get(), workspace_bytes, stream = stream_] {
    InitExecSubTheadCtx(stream);
    // This consumes the executor.
    const int status = run(address, workspace_bytes, owned->executor.release(), stream);
    // The queue may keep this function long after it has run.
    owned->descriptors.clear();
    return status;
  };
  RunAclCall(entry_points_.name(), second_phase);
}

}  // namespace divv3::npu
