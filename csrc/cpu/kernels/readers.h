// The ways in which a kernel reads a row of an operand. `reader(i)` is the vector at element i.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

template <class T>
class Contiguous {
 public:
  static constexpr bool kSuitsStreaming = true;

  DIVV3_INLINE Contiguous(const Block& block, int64_t row) : data_(row_of(block, row)) {}
  DIVV3_INLINE Elements<T> operator()(int64_t i) const {
    return load<Elements<T>>(data_ + i * sizeof(T));
  }
  // The processor's own prefetching stops at each page, and falls behind while the divider is busy.
  DIVV3_INLINE void prefetch_beyond(int64_t i) const {
    prefetch(data_, i * sizeof(T) + kPrefetchBytes);
  }

 private:
  static constexpr int kPrefetchBytes = 2048;
  const char* data_;
};

template <class T>
class Repeating {
 public:
  static constexpr bool kSuitsStreaming = true;

  DIVV3_INLINE Repeating(const Block& block, int64_t row)
      : value_(repeat_element<T>(row_of(block, row))) {}
  DIVV3_INLINE Elements<T> operator()(int64_t) const { return value_; }
  DIVV3_INLINE void prefetch_beyond(int64_t) const {}

 private:
  Elements<T> value_;
};

template <class T>
class Strided {
  using Lane = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
  static constexpr int kParts = sizeof(T) / sizeof(Lane);

 public:
  static constexpr bool kSuitsStreaming = false;

  DIVV3_INLINE Strided(const Block& block, int64_t row)
      : data_(row_of(block, row)), stride_(block.column_stride) {}
  DIVV3_INLINE Elements<T> operator()(int64_t i) const {
    using V = Vec<Lane>;
    const char* const first = data_ + i * stride_;
    if (stride_ == sizeof(T)) return load<Elements<T>>(first);
    if (kParts == 1 && stride_ == 2 * sizeof(T)) {
      return (Elements<T>)shuffle<EvenThenOdd>(load<V>(first), load<V>(first + kBytes - sizeof(T)));
    }
    return (Elements<T>)collect(first, LaneIndices<V>{});
  }
  DIVV3_INLINE void prefetch_beyond(int64_t) const {}

 private:
  // The second vector is read one element early, so that it ends with the last element wanted.
  struct EvenThenOdd {
    static constexpr int from(int lane, int lanes) { return 2 * lane + 2 * lane / lanes; }
  };

  template <std::size_t... lane>
  DIVV3_INLINE Vec<Lane> collect(const char* first, std::index_sequence<lane...>) const {
    return Vec<Lane>{load<Lane>(first + lane / kParts * stride_ + lane % kParts * sizeof(Lane))...};
  }

  const char* data_;
  int64_t stride_;
};

}  // namespace
}  // namespace divv3::kernels
