// Looks for a zero among integer divisors, before a result is written that must survive an error.
#pragma once

#include "cpu/arithmetic/integer_division.h"

namespace divv3::kernels {
namespace {

// Memory delivers four streams faster than one.
template <class T>
bool has_zero_of(const char* data, int64_t count) {
  constexpr int kStreams = 4;
  const int64_t share = count / (kStreams * kLanes<T>)*kLanes<T>;
  ZeroWatch<T> watches[kStreams];
  for (int64_t i = 0; i < share; i += kLanes<T>) {
#pragma GCC unroll 4
    for (int k = 0; k < kStreams; ++k)
      watches[k].show(load<Vec<T>>(data + (k * share + i) * sizeof(T)));
  }
  bool found = false;
  for (const auto& watch : watches) found |= watch.saw_zero();
  for (int64_t i = kStreams * share; i < count; ++i) found |= load<T>(data + i * sizeof(T)) == 0;
  return found;
}

bool has_zero(const char* data, int64_t count, int size) {
  return with_size(size, [&](auto element) {
    if constexpr (std::is_integral_v<decltype(element)>)
      return has_zero_of<decltype(element)>(data, count);
    return false;
  });
}

}  // namespace
}  // namespace divv3::kernels
