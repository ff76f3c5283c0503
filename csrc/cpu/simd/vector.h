// What every instruction set shares: GCC's and Clang's vector types, with their operators.
// at::vec would not do: it lacks unsigned lanes, multiply-high and most conversions.
// A comparison gives a mask, all ones or all zeros in each lane.
//
// An instruction set's header defines DIVV3_VECTOR_BYTES, includes this file and adds:
//   floor, ceil, trunc, nearest  on float and double, and so is fma
//   floor_to_int, trunc_to_int   float -> int32, unspecified out of range
//   nearest_to_int               the same, but 2^31 must give 2^31 - 1 or wrap to -2^31
//   kHas64BitArithmetic          64-bit lanes multiply, and convert as above, in one step
//   reciprocal_estimate          of float, within 1.5 * 2^-12 of it, relatively
//   any                          whether a mask has a lane set
//   all_less                     whether a < b in every lane of floats
//   widen, narrow                float <-> double; widen_half, narrow_half: float16 <-> float
//   multiply_high                of 16-bit lanes; multiply_low_halves: 32 x 32 -> 64 bits
//   pack_masks                   two masks into one with lanes half as wide
//   masks_in_order               of AVX2 alone, whose pack_masks leaves the lanes out of order
//
// All of it is private to the including source file, so the linker cannot hand one instruction
// set's copy of a function to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#define DIVV3_INLINE inline __attribute__((always_inline))
#define DIVV3_INLINE_LAMBDA __attribute__((always_inline))

namespace divv3::simd {
namespace {

constexpr int kBytes = DIVV3_VECTOR_BYTES;

template <class T, int bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(bytes)));
};

template <class T, int bytes = kBytes>
using Vec = typename VectorOf<T, bytes>::type;

template <class V>
using LaneOf = std::decay_t<decltype(V{}[0])>;

template <class V>
using LaneIndices = std::make_index_sequence<sizeof(V) / sizeof(LaneOf<V>)>;

template <class T>
constexpr int kLanes = kBytes / sizeof(T);

using F32 = Vec<float>;
using F64 = Vec<double>;
using U8 = Vec<uint8_t>;
using U16 = Vec<uint16_t>;
using U32 = Vec<uint32_t>;
using U64 = Vec<uint64_t>;
using I32 = Vec<int32_t>;
using I64 = Vec<int64_t>;

template <class V>
struct Pair {
  V low, high;
};

template <class V>
DIVV3_INLINE V load(const void* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class V>
DIVV3_INLINE void store(void* target, V value) {
  __builtin_memcpy(target, &value, sizeof value);
}

// A compiler may copy a whole Pair in small pieces, after which reading a vector stalls.
template <class V>
DIVV3_INLINE Pair<V> load_both(const char* source) {
  return {load<V>(source), load<V>(source + sizeof(V))};
}

template <class V>
DIVV3_INLINE void store(char* target, Pair<V> values) {
  store(target, values.low);
  store(target + sizeof(V), values.high);
}

// The address may lie outside every object, where a pointer must not.
DIVV3_INLINE void prefetch(const char* base, int64_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset));
}

template <class V, std::size_t... lane>
DIVV3_INLINE V alternate(LaneOf<V> even, LaneOf<V> odd, std::index_sequence<lane...>) {
  return V{(lane % 2 ? odd : even)...};
}

template <class V>
DIVV3_INLINE V alternate(LaneOf<V> even, LaneOf<V> odd) {
  return alternate<V>(even, odd, LaneIndices<V>{});
}

template <class V>
DIVV3_INLINE V splat(LaneOf<V> value) {
  return alternate<V>(value, value);
}

template <class F, class I>
DIVV3_INLINE F to_float(I integers) {
  return __builtin_convertvector(integers, F);
}

// a / b, for whole numbers. An instruction set may give the rounding of a value that is within
// 2^-29 of it, relatively. That is still the quotient if the quotient is a float.
template <class F>
DIVV3_INLINE F divide_whole(F a, F b) {
  return a / b;
}

// Lane i of the result is lane Pick::from(i, lanes) of `low` followed by `high`.
template <class Pick, class V, std::size_t... lane>
DIVV3_INLINE V shuffle(V low, V high, std::index_sequence<lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(low, high, Pick::from(lane, sizeof...(lane))...);
#else
  using Indices = decltype(low == high);
  return __builtin_shuffle(low, high, Indices{Pick::from(lane, sizeof...(lane))...});
#endif
}

template <class Pick, class V>
DIVV3_INLINE V shuffle(V low, V high) {
  return shuffle<Pick>(low, high, LaneIndices<V>{});
}

// The even (0) or odd (1) lanes of both vectors, in turn. It is its own inverse.
template <int odd>
struct Unpack {
  static constexpr int from(int lane, int lanes) { return (lane & ~1) + odd + lane % 2 * lanes; }
};

// The lower (0) or upper (1) halves of both vectors, in turn.
template <int upper>
struct Zip {
  static constexpr int from(int lane, int lanes) {
    return lane / 2 + upper * lanes / 2 + lane % 2 * lanes;
  }
};

struct OddLanes {
  static constexpr int from(int lane, int) { return 2 * lane + 1; }
};

struct EvenLanes {
  static constexpr int from(int lane, int) { return 2 * lane; }
};

// The even lanes of the first vector and the odd lanes of the second.
struct Blend {
  static constexpr int from(int lane, int lanes) { return lane + lane % 2 * lanes; }
};

// The lower half of each lane's product. No instruction set multiplies bytes.
template <class U>
DIVV3_INLINE U multiply_low(U left, U right) {
  if constexpr (sizeof(LaneOf<U>) == 1) {
    const U16 a = (U16)left, b = (U16)right;
    return (U)((a * b & 0x00FF) | (a >> 8) * (b & 0xFF00));
  } else {
    return left * right;
  }
}

// `value`, negated in the lanes where `signs` is negative. Where that is zero, `value` must be too.
template <class U, class I>
DIVV3_INLINE U times_sign(U value, I signs) {
  return signs < 0 ? -value : value;
}

#if DIVV3_VECTOR_BYTES != 32
template <int masks>
DIVV3_INLINE U8 masks_in_order(U8 packed) {
  return packed;
}
#endif

template <class V>
using BitsOf = decltype(V{} == V{});

template <class V>
DIVV3_INLINE BitsOf<V> sign_bits(V value) {
  return (BitsOf<V>)value & (BitsOf<V>)splat<V>(-0.0);
}

template <class V>
DIVV3_INLINE V abs(V value) {
  return (V)((BitsOf<V>)value & ~(BitsOf<V>)splat<V>(-0.0));
}

// +0 where the mask is clear.
template <class V>
DIVV3_INLINE V masked(V value, BitsOf<V> mask) {
  return (V)((BitsOf<V>)value & mask);
}

// `magnitude` must not be negative, unless `sign` is.
template <class V>
DIVV3_INLINE V with_sign(V magnitude, V sign) {
  return (V)((BitsOf<V>)magnitude | sign_bits(sign));
}

}  // namespace
}  // namespace divv3::simd
