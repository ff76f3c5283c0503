// Lets models run. This library replaces torch_npu's kernels with PyTorch's CPU kernels
// over the same memory, except for the operators that have to reach the stand-in's CANN.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>
#include <torch_npu/csrc/core/npu/NPUStream.h>

#include <algorithm>
#include <set>

#include "runtime/runtime.h"

// Its header would bring in all of ATen.
namespace at_npu::native {
int64_t get_npu_format(const at::Tensor& tensor);
}

namespace {

using at::Tensor;
using c10::DispatchKey;
using c10::IValue;
using c10::OperatorHandle;
using torch::jit::Stack;

// These stay torch_npu's, as do all views. A name without an overload stands for every one.
const std::set<std::string> kLeftToTorchNpu = {
    // Divisions.
    "div", "div_", "floor_divide", "floor_divide_", "fmod", "fmod_", "remainder", "remainder_",
    // What else opapi/ models.
    "add", "add_", "all", "bitwise_and.Scalar", "complex", "eq", "fill_.Scalar", "full", "gt",
    "logical_and", "lt.Scalar", "mul", "ne", "neg", "neg_", "ones", "ones_like", "sub", "sum",
    "where.self", "zero_", "zeros",
    // What is about storage or devices.
    "_lazy_clone", "_local_scalar_dense", "_pack_padded_sequence", "_pin_memory", "_to_copy",
    "_to_sparse", "as_strided_", "clone", "copy_", "empty", "empty_like", "empty_strided",
    "is_pinned", "is_set_to", "new_empty_strided", "resize_", "resize_as_", "set_"};

// Gives `value` with `change` applied to each tensor in it.
IValue map_tensors(const IValue& value, const std::function<Tensor(const Tensor&)>& change) {
  if (value.isTensor() && value.toTensor().defined()) return change(value.toTensor());
  if (!value.isList()) return value;
  c10::impl::GenericList changed(value.toList().elementType());
  for (const IValue& item : value.toListRef()) changed.push_back(map_tensors(item, change));
  return changed;
}

std::vector<Tensor> tensors_in(c10::ArrayRef<IValue> values) {
  std::vector<Tensor> found;
  for (const IValue& value : values) {
    map_tensors(value, [&](const Tensor& tensor) { return found.emplace_back(tensor); });
  }
  return found;
}

// A CPU tensor over the same memory. If a kernel grows it, it moves to memory of its own.
Tensor on_host(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor.dim() == 0 ? tensor.clone() : tensor;
  const int64_t format = at_npu::native::get_npu_format(tensor);
  TORCH_CHECK(format == ACL_FORMAT_ND || format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW,
              "stand-in CANN: this operator is not modelled for a private format");
  const c10::Storage& storage = tensor.storage();
  const c10::Storage borrowed({}, storage.nbytes(), {storage.mutable_data(), at::kCPU},
                              c10::GetCPUAllocator(), /*resizable=*/true);
  Tensor view = at::empty({0}, tensor.dtype());
  view.set_(borrowed, tensor.storage_offset(), tensor.sizes(), tensor.strides());
  view._set_conj(tensor.is_conj());
  view._set_neg(tensor.is_neg());
  return view;
}

Tensor on_meta(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::empty_strided(tensor.sizes(), tensor.strides(), tensor.options().device(at::kMeta));
}

// The numbers follow from the NPU generator's seed and offset, but are not those of a chip.
at::Generator on_host(at::Generator generator) {
  const uint64_t offset = generator.get_offset();
  generator.set_offset(offset + 4);  // torch_npu takes only multiples of 4
  return at::detail::createCPUGenerator(generator.current_seed() + offset * 0x9E3779B9);
}

Stack moved_to(c10::DeviceType target, Stack arguments) {
  for (IValue& value : arguments) {
    if (value.isDevice()) {
      value = c10::Device(target);
    } else if (value.isGenerator()) {
      value = target == at::kCPU ? IValue(on_host(value.toGenerator())) : IValue();
    } else {
      value = map_tensors(value, [&](const Tensor& tensor) {
        return target == at::kCPU ? on_host(tensor) : on_meta(tensor);
      });
    }
  }
  return arguments;
}

// The CPU's kernels would take any mix of devices. A chip takes numbers and indices from the host.
c10::Device common_device(const OperatorHandle& op, const Stack& arguments) {
  std::vector<c10::Device> devices;
  for (const IValue& value : arguments) {
    if (value.isDevice()) return value.toDevice();
    for (const Tensor& tensor : tensors_in(value)) {
      if (!tensor.is_cpu() || (tensor.dim() > 0 && !value.isOptionalTensorList())) {
        devices.push_back(tensor.device());
      }
    }
  }
  TORCH_CHECK(!devices.empty() && devices[0].is_privateuseone() &&
                  std::ranges::count(devices, devices[0]) == std::ssize(devices),
              op.schema().name(), ": Expected all tensors to be on the same device");
  return devices[0];
}

// Keeps out autograd, autocast and any mode. A task may run within whatever call waits for it.
struct PlainDispatch {
  c10::impl::ForceDispatchKeyGuard keys{
      c10::DispatchKeySet(DispatchKey::BackendSelect),
      c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView};
};

Stack call(const OperatorHandle& op, Stack stack) {
  // aclnnHistc takes integers, and counts in their dtype. The CPU's kernel takes only floats.
  if (op.operator_name() == c10::OperatorName("aten::histc", "")) {
    const Tensor values = stack[0].toTensor();
    stack[0] = values.to(at::kDouble);
    op.callBoxed(stack);
    return {stack[0].toTensor().to(values.scalar_type())};
  }
  op.callBoxed(stack);
  return stack;
}

// Asking for the handle empties torch_npu's task queue into the stream.
aclrtStream current_stream() { return c10_npu::getCurrentNPUStream().stream(); }

void check(aclError status) { TORCH_CHECK(status == ACL_SUCCESS, aclGetRecentErrMsg()); }

void run_on_host(const OperatorHandle& op, Stack* stack) {
  const PlainDispatch plain;
  const c10::FunctionSchema& schema = op.schema();
  const Stack arguments = torch::jit::pop(*stack, schema.arguments().size());
  const c10::Device device = common_device(op, arguments);
  const c10::DeviceGuard on_device(device);

  aclmdlRICaptureStatus capture;
  check(aclmdlRICaptureGetInfo(current_stream(), &capture, nullptr));
  const bool is_captured = capture == ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
  if (!is_captured) {
    // A query runs the pending work. It is not counted as a wait, since a chip would need none.
    aclrtStreamStatus status;
    check(aclrtStreamQuery(current_stream(), &status));
  }
  // During capture the operands have no values yet, so this call finds only the shapes.
  const Stack operands = moved_to(is_captured ? at::kMeta : at::kCPU, arguments);
  const Stack results = call(op, operands);

  // Each result that is not yet in the device's memory, and its place there.
  std::vector<Tensor> values, places;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!arguments[index].isTensor() || !schema.arguments()[index].alias_info()) continue;
    const Tensor &out = arguments[index].toTensor(), &value = operands[index].toTensor();
    if (!out.defined() || out.sizes() == value.sizes()) continue;
    out.resize_(value.sizes());
    if (is_captured) continue;
    values.push_back(value.clone());
    places.push_back(on_host(out));
  }
  for (size_t index = 0; index < results.size(); ++index) {
    if (const c10::AliasInfo* alias = schema.returns()[index].alias_info()) {
      const auto written = std::ranges::find_if(schema.arguments(), [&](const auto& argument) {
        return argument.alias_info() && *argument.alias_info() == *alias;
      });
      stack->push_back(arguments.at(written - schema.arguments().begin()));
      continue;
    }
    stack->push_back(map_tensors(results[index], [&](const Tensor& value) {
      const Tensor dense = value.is_non_overlapping_and_dense() ? value : value.contiguous();
      Tensor result =
          at::empty_strided(dense.sizes(), dense.strides(), dense.options().device(device));
      values.push_back(value);
      places.push_back(on_host(result));
      return result;
    }));
  }

  const Stack replayed = is_captured ? moved_to(at::kCPU, arguments) : Stack();
  check(fake_cann::enqueue(current_stream(), [=]() mutable {
    const PlainDispatch plain;
    try {
      if (is_captured) values = tensors_in(call(op, replayed));
      for (size_t index = 0; index < places.size(); ++index) {
        // Unlike Meta's, the CPU's embedding_bag leaves some of its side results empty.
        if (values.at(index).numel() > 0) places[index].copy_(values[index]);
      }
    } catch (const c10::Error& error) {
      fake_cann::fail_on_device(op.schema().name() + ": " + error.what_without_backtrace());
    }
  }));
}

// Runs the kernel that PyTorch has under `key` on the NPU's own tensors.
template <DispatchKey key>
void run_as(const OperatorHandle& op, Stack* stack) {
  op.callBoxedForDispatchKey(key, *stack);
}

template <void (*kernel)(const OperatorHandle&, Stack*)>
void replace(const OperatorHandle& op, DispatchKey key) {
  // Never destroyed: that would take the kernels away while the process exits.
  static auto& library = *new torch::Library(torch::Library::IMPL, "aten", {}, __FILE__, __LINE__);
  if (!op.hasKernelForDispatchKey(key)) return;
  library.impl(c10::toString(op.operator_name()).c_str(),
               torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<kernel>()));
}

bool is_left_to_torch_npu(const c10::FunctionSchema& schema) {
  const std::string name = schema.name().substr(std::size("aten::") - 1);
  const std::string overload = schema.overload_name().empty() ? "default" : schema.overload_name();
  const bool is_view = std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
    return result.alias_info() && !result.alias_info()->isWrite();
  });
  return is_view || kLeftToTorchNpu.contains(name) ||
         kLeftToTorchNpu.contains(name + "." + overload);
}

void replace_kernels_of(const OperatorHandle& op) {
  using enum DispatchKey;
  const auto has = [&](auto... keys) { return (op.hasKernelForDispatchKey(keys) || ...); };
  // torch_npu's own derivatives call operators that the CPU lacks.
  if (has(CompositeImplicitAutograd)) {
    replace<run_as<CompositeImplicitAutograd>>(op, AutogradPrivateUse1);
    replace<run_as<CompositeImplicitAutograd>>(op, PrivateUse1);
  } else if (op.schema().name().starts_with("aten::_foreach_") && has(CompositeExplicitAutograd)) {
    // A loop over the tensors, so that those that divide reach torch_npu.
    replace<run_as<CompositeExplicitAutograd>>(op, PrivateUse1);
  } else if (has(CPU, CompositeExplicitAutograd, CompositeExplicitAutogradNonFunctional)) {
    if (has(Autograd)) replace<run_as<Autograd>>(op, AutogradPrivateUse1);
    replace<run_on_host>(op, PrivateUse1);
  }
}

// PyTorch warns of a kernel that replaces another.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

}  // namespace

extern "C" void fake_cann_replace_kernels() {
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && name.name.starts_with("aten::") && !is_left_to_torch_npu(op->schema())) {
      replace_kernels_of(*op);
    }
  }
}
