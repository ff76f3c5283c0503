// torch_divv3._C: a short way from Python into the dispatcher. torch.ops spends longer on matching
// arguments than a small division takes. Anything unusual gets None, and goes that way.
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/ScalarOps.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include "cpu/accelerate.h"
#include "cpu/capability.h"
#include "ops/handles.h"

namespace divv3 {
namespace {

std::optional<int64_t> as_integer(PyObject* object) {
  if (!PyLong_Check(object) || PyBool_Check(object)) return std::nullopt;
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional(value);
}

std::optional<at::Scalar> as_number(PyObject* object) {
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (const auto integer = as_integer(object)) return *integer;
  return std::nullopt;
}

template <class Op>
bool is_plain_tensor(PyObject* object) {
  if (!THPVariable_CheckExact(object)) return false;
  const at::Tensor& tensor = THPVariable_Unpack(object);
  return !Op::kFollowsPyTorch || (tensor.is_cpu() && tensor.layout() == at::kStrided &&
                                  !tensor.is_nested() && tensor.scalar_type() != at::kComplexHalf);
}

template <class Op, class Other, class... Options>
PyObject* dispatch(const at::Tensor& self, const Other& other, PyObject* out, Options... options) {
  using Next = Handles<Op, Other, Options...>;
  at::Tensor result = out == Py_None ? at::Tensor() : THPVariable_Unpack(out);
  {
    const pybind11::gil_scoped_release unlocked;
    if (result.defined()) {
      Next::out().call(self, other, options..., result);
    } else {
      result = Next::functional().call(self, other, options...);
    }
  }
  return THPVariable_Wrap(std::move(result));
}

template <class Op, class... Options>
PyObject* call(PyObject* self, PyObject* other, PyObject* out, Options... options) {
  if (at::impl::torch_function_mode_enabled()) Py_RETURN_NONE;
  if (out != Py_None && !is_plain_tensor<Op>(out)) Py_RETURN_NONE;
  if (is_plain_tensor<Op>(self)) {
    const at::Tensor& left = THPVariable_Unpack(self);
    if (is_plain_tensor<Op>(other))
      return dispatch<Op>(left, THPVariable_Unpack(other), out, options...);
    if (const auto number = as_number(other)) return dispatch<Op>(left, *number, out, options...);
  } else if (const auto number = as_number(self);
             Op::kFollowsPyTorch && number && is_plain_tensor<Op>(other)) {
    return dispatch<Op>(at::native::wrapped_scalar_tensor(*number), THPVariable_Unpack(other), out,
                        options...);
  }
  Py_RETURN_NONE;
}

// Takes (x, y, out), then the mode if the operator has one.
template <class Op, bool has_mode>
PyObject* entry(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  TORCH_INTERNAL_ASSERT(count == 3 + has_mode);
  if constexpr (has_mode) {
    const auto mode = as_integer(arguments[3]);
    if (!mode) Py_RETURN_NONE;
    return call<Op>(arguments[0], arguments[1], arguments[2], *mode);
  } else {
    return call<Op>(arguments[0], arguments[1], arguments[2]);
  }
  END_HANDLE_TH_ERRORS
}

template <class Op, bool has_mode>
PyMethodDef method(const char* name) {
  // By way of void(*)(), the one function type that any other may be cast to without a warning.
  const auto function = reinterpret_cast<void (*)()>(entry<Op, has_mode>);
  return {name, reinterpret_cast<PyCFunction>(function), METH_FASTCALL, nullptr};
}

PyMethodDef methods[] = {method<DivV3, true>("div_v3"),
                         method<RealDiv, false>("real_div"),
                         method<Greater, false>("greater"),
                         method<TorchDiv, true>("div"),
                         {}};

}  // namespace
}  // namespace divv3

PYBIND11_MODULE(_C, module) {
  if (PyModule_AddFunctions(module.ptr(), divv3::methods) != 0) throw pybind11::error_already_set();
  module.def("cpu_capability", [] { return divv3::cpu::active_kernels().name; });
  module.def("start_accelerating", divv3::cpu::start_accelerating);
  module.def("stop_accelerating", divv3::cpu::stop_accelerating);
  module.def("accelerated_calls", divv3::cpu::accelerated_calls);
}
