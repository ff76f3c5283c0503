// Turns a device's arithmetic into kernels for every overload, behind the shared checks.
//
// A Backend has two static functions:
//   at::Tensor compute(const Call&)                        a new result, with result_strides()
//   void compute_into(const Call&, const at::Tensor& out)  calls resize_out(), and leaves `out`
//                                                          untouched when it refuses
// `out` may be an input. Any tensor may be a lazily conjugated or negated view.
#pragma once

#include "ops/checks.h"
#include "ops/operators.h"

namespace divv3 {

template <class Backend>
struct Checked {
  template <class Op, class Other, class... Options>
  struct Layer : Serves<> {
    static at::Tensor functional(const at::Tensor& self, const Other& other, Options... options) {
      const Call call = check_call(Op::operation(options...), self, other);
      check_host_divisor(call);
      return Backend::compute(call);
    }

    static at::Tensor& out(const at::Tensor& self, const Other& other, Options... options,
                           at::Tensor& out) {
      const Call call = check_call(Op::operation(options...), self, other);
      check_out(call, out);
      check_host_divisor(call);
      Backend::compute_into(call, out);
      return out;
    }

    static at::Tensor& in_place(at::Tensor& self, const Other& other, Options... options) {
      const Call call = check_call(Op::operation(options...), self, other);
      check_in_place(call);
      check_host_divisor(call);
      Backend::compute_into(call, self);
      return self;
    }
  };
};

template <class Backend>
void register_backend(torch::Library& library) {
  register_cann_operators<Checked<Backend>::template Layer>(library);
}

}  // namespace divv3
