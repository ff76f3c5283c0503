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
  using V = Vec<Lane>;
  static constexpr int kParts = sizeof(T) / sizeof(Lane);

 public:
  static constexpr bool kSuitsStreaming = false;

  DIVV3_INLINE Strided(const Block& block, int64_t row)
      : data_(row_of(block, row)), stride_(block.column_stride) {}
  DIVV3_INLINE Elements<T> operator()(int64_t i) const {
    const char* const first = data_ + i * stride_;
    if (stride_ == sizeof(T)) return load<Elements<T>>(first);
    if constexpr (kParts == 1) {
      if (stride_ == 2 * sizeof(T)) return (Elements<T>)one_channel_of<2>(first);
    }
    if constexpr (sizeof(T) == 4 && kLanes<T> >= 8) {  // fewer lanes are as quickly collected
      if (stride_ == 3 * sizeof(T)) return (Elements<T>)one_channel_of<3>(first);
      if (stride_ == 4 * sizeof(T)) return (Elements<T>)one_channel_of<4>(first);
    }
    return (Elements<T>)collect(first, LaneIndices<V>{});
  }
  DIVV3_INLINE void prefetch_beyond(int64_t) const {}

 private:
  // Takes the wanted lanes from a vector that was read `early` lanes before vector `index` starts,
  // and keeps the others. Vector 0 has not been picked from yet when vector 1 comes.
  template <int channels, int index, int early>
  struct PickChannel {
    static constexpr int from(int lane, int lanes) {
      const int place = channels * lane;
      if (place / lanes == index) return lanes + place % lanes + early;
      return index == 1 ? place % lanes : lane;
    }
  };

  // The last vector is read early, so that it ends with the last element wanted.
  template <int channels, int index = channels - 1>
  static DIVV3_INLINE V one_channel_of(const char* first) {
    if constexpr (index == 0) {
      return load<V>(first);
    } else {
      constexpr int early = index == channels - 1 ? index : 0;
      return shuffle<PickChannel<channels, index, early>>(
          one_channel_of<channels, index - 1>(first),
          load<V>(first + index * kBytes - early * sizeof(T)));
    }
  }

  template <std::size_t... lane>
  DIVV3_INLINE V collect(const char* first, std::index_sequence<lane...>) const {
    return V{load<Lane>(first + lane / kParts * stride_ + lane % kParts * sizeof(Lane))...};
  }

  const char* data_;
  int64_t stride_;
};

}  // namespace
}  // namespace divv3::kernels
