// torch_divv3._C: what Python needs to know of the operators, and a short way into the dispatcher.
#include <ATen/EmptyTensor.h>
#include <ATen/PythonTorchFunctionTLS.h>
#include <c10/util/Load.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include "cpu/capability.h"
#include "cpu/loops/huge_pages.h"
#include "cpu/loops/scalar_element.h"
#include "interceptor/exact.h"
#include "interceptor/interceptor.h"
#include "python/observing.h"
#include "rules/rules.h"

namespace divv3 {
namespace {

std::optional<int64_t> as_integer(PyObject* object) {
  if (!PyLong_Check(object) || PyBool_Check(object)) return std::nullopt;
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional(value);
}

// A complex operand could make the result complex32, which is left to PyTorch on other devices.
bool is_plain_tensor(PyObject* object) {
  if (!THPVariable_CheckExact(object)) return false;
  const at::Tensor& tensor = THPVariable_Unpack(object);
  return tensor.layout() == at::kStrided && !tensor.is_nested() &&
         (!tensor.is_complex() || (tensor.is_cpu() && tensor.dim() > 0));
}

// The Operand borrows `scalar`, which receives the value of a Python scalar.
[[gnu::flatten]] std::optional<Operand> as_plain_operand(PyObject* object, at::Scalar& scalar) {
  if (is_plain_tensor(object)) return THPVariable_Unpack(object);
  if (PyFloat_CheckExact(object)) return scalar = PyFloat_AS_DOUBLE(object);
  if (const auto integer = as_integer(object)) return scalar = *integer;
  return std::nullopt;
}

// Releasing the GIL takes longer than dividing these. Autograd takes locks, which needs it
// released.
C10_ALWAYS_INLINE bool is_quick(const Operand& operand) {
  const at::Tensor* tensor = operand.tensor();
  return !tensor || (tensor->is_cpu() && tensor->numel() <= 128 &&
                     !tensor->unsafeGetTensorImpl()->autograd_meta());
}

// torch.ops spends longer on matching arguments than a small division takes. This takes
// (x, y, out, mode), and only the plainest of those: anything else gets None, and is routed in
// Python.
PyObject* shortcut(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  TORCH_INTERNAL_ASSERT(count == 4);
  const auto& op = *static_cast<const Operator*>(PyCapsule_GetPointer(capsule, nullptr));
  at::Scalar left, right;
  const auto self = as_plain_operand(arguments[0], left),
             other = as_plain_operand(arguments[1], right);
  PyObject* const out = arguments[2] == Py_None ? nullptr : arguments[2];
  const auto mode = as_integer(arguments[3]);
  if (!self || !other || !mode || (out && !is_plain_tensor(out))) Py_RETURN_NONE;
  if (self->is_scalar() && (other->is_scalar() || !op.rules.follows_pytorch)) Py_RETURN_NONE;
  if (at::impl::torch_function_mode_enabled() ||
      c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Tracer))
    Py_RETURN_NONE;
  Results results;
  {
    const Invocation invocation{op,
                                *self,
                                *other,
                                *mode,
                                out ? Form::Out : Form::Functional,
                                out ? &THPVariable_Unpack(out) : nullptr};
    std::optional<pybind11::gil_scoped_release> unlocked;
    if (!is_quick(*self) || !is_quick(*other)) unlocked.emplace();
    results = invocation.call();
  }
  if (out) return Py_NewRef(out);
  if (results.size() == 1) return THPVariable_Wrap(std::move(results[0]));
  pybind11::tuple tuple(results.size());
  for (size_t i = 0; i < results.size(); ++i) tuple[i] = std::move(results[i]);
  return tuple.release().ptr();
  END_HANDLE_TH_ERRORS
}

pybind11::object shortcut_to(const std::string& name) {
  // By way of void(*)(), the one function type that any other may be cast to without a warning.
  static PyMethodDef method{"shortcut",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(shortcut)),
                            METH_FASTCALL, nullptr};
  const pybind11::capsule op(&find_operator(name));
  return pybind11::reinterpret_steal<pybind11::object>(PyCFunction_New(&method, op.ptr()));
}

pybind11::list describe_operators() {
  pybind11::list rows;
  for (const Operator& op : operators()) {
    std::vector<std::string> kinds;
    for (const Mode& mode : op.modes) kinds.push_back(traits_of(mode.kind).name);
    rows.append(
        pybind11::make_tuple(op.name, kinds, op.rules.follows_pytorch, op.waits_for_zero_check));
  }
  return rows;
}

pybind11::dict describe_kinds() {
  pybind11::dict rows;
  for (const Traits& traits : kTraits)
    rows[traits.name] =
        pybind11::make_tuple(traits.outputs(), traits.divides(), traits.is_true_division());
  return rows;
}

at::Scalar as_scalar(pybind11::handle scalar) {
  PyObject* const object = scalar.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (const auto integer = as_integer(object)) return *integer;
  if (PyLong_Check(object)) return scalar.cast<uint64_t>();
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  return c10::complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
}

// An operand that Python gave: a scalar, the type of a scalar that varies, a tensor, or a tensor's
// (dtype, shape, strides).
class Described {
 public:
  explicit Described(pybind11::handle given) : varies_(PyType_Check(given.ptr())) {
    if (THPVariable_Check(given.ptr())) {
      tensor_ = THPVariable_Unpack(given.ptr());
    } else if (pybind11::isinstance<pybind11::tuple>(given)) {
      using Sizes = std::vector<int64_t>;
      const auto [dtype, shape, strides] = given.cast<std::tuple<at::ScalarType, Sizes, Sizes>>();
      tensor_ = at::detail::empty_strided_meta(shape, strides, dtype);
    } else {
      scalar_ = varies_ ? as_scalar(given(1)) : as_scalar(given);
    }
  }
  operator Operand() const {
    if (tensor_.defined()) return tensor_;
    return varies_ ? Operand::any_like(scalar_) : Operand(scalar_);
  }

 private:
  bool varies_;
  at::Tensor tensor_;
  at::Scalar scalar_;
};

pybind11::tuple plan(const std::string& name, int64_t mode, pybind11::handle self,
                     pybind11::handle other) {
  const Operator& op = find_operator(name);
  const Described left(self), right(other);
  const Call call = op.rules.check({op, left, right, mode});
  return pybind11::make_tuple(call.traits().name, call.dtype, call.working_dtype,
                              call.by_magnitudes, call.checks_range, call.known_answer);
}

const char* fault_of(c10::Device device, int64_t mode, pybind11::handle self,
                     pybind11::handle other) {
  const Described left(self), right(other);
  return interceptor::fault_of(c10::computeDispatchKey(std::nullopt, std::nullopt, device),
                               {find_operator("torch_divv3::corrected"), left, right, mode});
}

double as_16_bit_float(pybind11::handle scalar, at::ScalarType dtype) {
  const cpu::ScalarElement element(as_scalar(scalar), dtype);
  return dtype == at::kHalf ? float(c10::load<c10::Half>(element.bytes))
                            : float(c10::load<c10::BFloat16>(element.bytes));
}

}  // namespace
}  // namespace divv3

PYBIND11_MODULE(_C, module) {
  using namespace divv3;
  module.def("operators", describe_operators);
  module.def("kinds", describe_kinds);
  module.def("shortcut_to", shortcut_to);
  module.def("plan", torch::wrap_pybind_function(plan));
  module.def("fault_of", torch::wrap_pybind_function(fault_of));
  module.def("as_16_bit_float", as_16_bit_float);
  module.def("ask_for_huge_pages", [](bool is_on) { cpu::asks_for_huge_pages = is_on; });
  module.def("cpu_capability", [] { return cpu::active_kernels().name; });
  pybind11::enum_<interceptor::Switch>(module, "Switch")
      .value("accelerate", interceptor::Switch::Accelerate)
      .value("exact", interceptor::Switch::Exact);
  // It takes the set and not its size, so that no other thread can change it in between.
  module.def("enable_unless_empty", [](interceptor::Switch which, const pybind11::set& holders) {
    interceptor::set_enabled(which, !holders.empty());
  });
  module.def("is_enabled", interceptor::is_enabled);
  module.def("calls_taken", interceptor::calls_taken);
  bind_observing(module);
}
