#include "npu/float_steps.h"

#include "npu/steps.h"

namespace divv3::npu {

using at::Tensor;

Tensor bits_of(const Tensor& floats) {
  return floats.view(floats.itemsize() == 4 ? at::kInt : at::kLong);
}

Tensor with_bits_kept(const Tensor& floats, int64_t mask) {
  const Tensor bits = bits_of(floats), kept = scalar_like(bits, mask);
  return (floats.is_cpu() ? bits.bitwise_and(kept)
                          : evaluate(bits, bits.scalar_type(), aclnn::AndScalar, bits, kept))
      .view(floats.scalar_type());
}

// The next float in magnitude has the next integer for its bits.
Tensor rounded_to_odd(const Tensor& rounded, const Tensor& error) {
  const Tensor bits = bits_of(rounded);
  const Temporaries floats{rounded, rounded.scalar_type()}, integers{rounded, bits.scalar_type()};
  const Tensor outward = floats.values(aclnn::Mul, error, floats.values(aclnn::Sign, rounded));
  const Tensor step = integers.values(
      aclnn::Sub, cast(floats.mask(aclnn::Gt, outward, floats.scalar(0)), integers.dtype),
      cast(floats.mask(aclnn::LtScalar, outward, floats.scalar(0)), integers.dtype), 1);
  const Tensor is_odd = integers.values(aclnn::AndScalar, bits, integers.scalar(1));
  const Tensor step_if_even =
      integers.values(aclnn::Sub, step, integers.values(aclnn::Mul, step, is_odd), 1);
  return integers.values(aclnn::Add, bits, step_if_even, 1).view(floats.dtype);
}

void narrow_into(const Tensor& out, const Tensor& values, const Division& division) {
  const bool passes_float32 = values.scalar_type() == at::kDouble && out.itemsize() == 2;
  if (!passes_float32 || !(division.rounds_to_odd || division.dtype == at::kDouble))
    return round_into(out, values);
  const Temporaries make{values, at::kDouble};
  const Tensor rounded = cast(values, at::kFloat);
  // The error itself could underflow in float32.
  const Tensor error =
      make.values(aclnn::Sign, make.values(aclnn::Sub, values, cast(rounded, at::kDouble), 1));
  round_into(out, rounded_to_odd(rounded, cast(error, at::kFloat)));
}

void finish_with_signed_zeros(const Tensor& out, const Tensor& values, const Tensor& signs) {
  const Temporaries make{out, values.scalar_type()};
  finish_floats(out, make.dtype, aclnn::SWhere, make.mask(aclnn::Eq, values, make.scalar(0)),
                evaluate(signs, make.dtype, aclnn::Mul, signs, make.scalar(0)), values);
}

}  // namespace divv3::npu
