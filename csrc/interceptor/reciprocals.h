// Shows the observer each `3 / x`, which reaches the dispatcher as `x.reciprocal() * 3`.
#pragma once

namespace divv3::interceptor {

// Once in a process, at its start.
void observe_products_with_reciprocals();

}  // namespace divv3::interceptor
