#include "python/observing.h"

#include <c10/util/ScopeExit.h>

#include "interceptor/interceptor.h"
#include "interceptor/quotient_uses.h"

namespace divv3 {
namespace {

using interceptor::Observation;

// These are never released: a thread may divide while the interpreter ends.
pybind11::handle record_call, record_rounding, set_eval_frame;

// Between two graphs of a compiled function, Dynamo would compile the recorder too.
template <class... Arguments>
void call_uncompiled(pybind11::handle function, const Arguments&... arguments) {
  const pybind11::gil_scoped_acquire locked;
  const auto restore = c10::make_scope_exit(
      [compiler = set_eval_frame(pybind11::none())] { set_eval_frame(compiler); });
  function(arguments...);
}

void show_to_python(const Observation& seen) {
  // A sparse or nested tensor divides its dense values, and that call is seen.
  const at::Tensor& result = seen.result;
  if (!result.is_meta() && !result.is_nested() && result.layout() == at::kStrided)
    call_uncompiled(record_call, seen);
}

void start_observing(pybind11::function on_call, pybind11::function on_rounding,
                     pybind11::function dynamos_switch, bool times_kernels) {
  record_call = on_call.release();
  record_rounding = on_rounding.release();
  set_eval_frame = dynamos_switch.release();
  interceptor::start_observing({show_to_python, times_kernels});
}

// The note is text and no Python object, so that any thread may free it without the GIL.
void watch_quotient(const at::Tensor& quotient, std::string note) {
  interceptor::watch_quotient(quotient, [note = std::move(note)](std::string_view rounding) {
    call_uncompiled(record_rounding, note, rounding);
  });
}

}  // namespace

void bind_observing(pybind11::module_& module) {
  const auto copied = pybind11::return_value_policy::copy;
  pybind11::class_<Observation>(module, "Observation")
      .def_readonly("kind", &Observation::kind)
      .def_readonly("x", &Observation::self, copied)
      .def_readonly("y", &Observation::other, copied)
      .def_readonly("result", &Observation::result, copied)
      .def_readonly("fault", &Observation::fault)
      .def_readonly("is_corrected", &Observation::is_corrected)
      .def_readonly("is_taken", &Observation::is_taken)
      .def_readonly("is_product", &Observation::is_product)
      .def_readonly("reason", &Observation::reason)
      .def_readonly("pytorchs_seconds", &Observation::pytorchs_seconds)
      .def_readonly("our_seconds", &Observation::our_seconds)
      .def_readonly("spent_seconds", &Observation::spent_seconds);
  module.def("start_observing", start_observing);
  module.def("stop_observing", interceptor::remove_observer);
  module.def("watch_quotient", watch_quotient);
}

}  // namespace divv3
