// PyTorch differentiates fmod by its divisor with the trunc of the rounded quotient, which can be
// one more than fmod took away. Under exact(), such a call gets our node in autograd's graph
// instead.
#pragma once

namespace divv3::interceptor {

// Registers with the dispatcher the first time, and for good.
void correct_derivative_of_fmod();

}  // namespace divv3::interceptor
