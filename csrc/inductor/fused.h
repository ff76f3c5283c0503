// Our arithmetic on the values of Inductor's generated C++. torch_divv3/_inductor/codegen.py pastes
// this file into a kernel and writes the calls. An operand is a scalar, a Constant, or one of
// ATen's Vectorized and VectorizedN. An integer zero divisor gives 0 until the kernel raises, so
// that a gather by the result stays inside its table.
#pragma once

#include "inductor/instruction_set.h"

#include "cpu/arithmetic/functors.h"
#include "inductor/constant_divisor.h"
#include "inductor/context.h"

namespace divv3::fused {
namespace {

using namespace kernels;

// An integer divisor other than zero, whose multiplier the compiler works out.
template <class T, T value>
using Constant = std::integral_constant<T, value>;

template <class Operand>
constexpr bool kIsConstant = false;
template <class T, T value>
constexpr bool kIsConstant<Constant<T, value>> = true;

template <class Operand>
constexpr bool kIsPositiveConstant = false;
template <class T, T value>
constexpr bool kIsPositiveConstant<Constant<T, value>> = value > 0;

template <class Operand>
constexpr bool kIsVector = !std::is_arithmetic_v<Operand> && !kIsConstant<Operand>;

// The first `count` lanes of one of ATen's vectors. Its own load copies integers to the stack in
// small pieces, and a processor then stalls as it reads them back as one vector.
template <class V, int count, class T>
DIVV3_INLINE V load_integers(const T* source) {
  static_assert(sizeof(V) == V::size() * sizeof(T) && sizeof(V) % kBytes == 0);
  V result;
#pragma GCC unroll 8
  for (int first = 0; first < V::size(); first += kLanes<T>) {
    const int bytes = (count - first) * int(sizeof(T));
    U64 words = (U64)splat<Vec<T>>(1);  // as ATen fills them, for its own divisions
    if (bytes >= kBytes) {
      words = load<U64>(source + first);
    } else if (bytes == 8 || bytes == 16) {
      for (int word = 0; word < bytes / 8; ++word)
        words[word] = load<uint64_t>(source + first + word * 8 / sizeof(T));
    } else if (bytes > 0) {
      __builtin_memcpy(&words, source + first, bytes);
    }
    store(reinterpret_cast<char*>(&result) + first * sizeof(T), words);
  }
  return result;
}

// A scalar that is only known when the kernel runs.
template <class T>
DIVV3_INLINE T fitted(const Thread& thread, int64_t scalar) {
  const T narrow = static_cast<T>(scalar);
  if (static_cast<int64_t>(narrow) == scalar && (std::is_signed_v<T> || scalar >= 0)) return narrow;
  thread.fail("torch_divv3: a scalar does not fit the integer dtype of its division");
  return 1;
}

// A compiler that knows a loop's index takes it that no product of it wraps, and cuts the loop
// short.
template <class Position>
DIVV3_INLINE Position opaque(Position position) {
  if constexpr (std::is_integral_v<Position>) asm("" : "+r"(position));
  return position;
}

// One integer, for which the processor's own division is quicker than a vector's.
template <class T, DivisionKind kind>
DIVV3_INLINE T divide_integer(const Thread& thread, T dividend, T divisor) {
  using Word = std::common_type_t<T, int>;
  using Unsigned = std::make_unsigned_t<Word>;
  if (__builtin_expect(divisor == 0, 0)) {
    thread.met_zero_divisor();
    return 0;
  }
  constexpr Yield yield = kOf<kind>.yield;
  constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
  // The floor as in RepeatedDivider, which needs no remainder. The compiler supplies the
  // multiplier. It also knows each divisor of a short constant row, once it has unrolled the loop.
  if (rounding == Rounding::Floor && __builtin_constant_p(divisor)) {
    const Unsigned sign = divisor < 0 ? -1 : 1;
    const Unsigned below = -Unsigned(divisor < 0 ? dividend > 0 : dividend < 0);
    const Unsigned floor = ((sign * dividend) ^ below) / (sign * divisor) ^ below;
    return yield == Yield::Quotient ? floor : dividend - floor * divisor;
  }
  const auto [quotient, remainder] =
      divide_scalars<Word, rounding, yield, Unsigned>(dividend, divisor);
  return yield == Yield::Quotient ? quotient : remainder;
}

template <class T, DivisionKind kind>
__attribute__((noinline)) Vec<T> divide_out_of_line(Vec<T> left, Vec<T> right) {
  asm volatile("");  // or the compiler may move the call across a change of the environment
  return PerLane<T, kind>{}(left, right).at[0];
}

template <class T, DivisionKind kind>
__attribute__((noinline, cold, const)) Vec<T> divide_in_default_environment(Vec<T> left,
                                                                            Vec<T> right) {
  const cpu::FloatEnvironmentGuard guard;
  return divide_out_of_line<T, kind>(left, right);
}

template <class T, DivisionKind kind>
DIVV3_INLINE Vec<T> divide_lanes(const Thread& thread, Vec<T> left, Vec<T> right) {
  if constexpr (std::is_integral_v<T>) {
    if (__builtin_expect(any(right == 0), 0)) {
      thread.met_zero_divisor();
      left = right == 0 ? 0 : left;
      right = right == 0 ? 1 : right;
    }
  }
  constexpr bool is_one_step = std::is_floating_point_v<T> && kOf<kind>.is_true_division();
  if (!is_one_step && __builtin_expect(!thread.has_default_environment, 0))
    return divide_in_default_environment<T, kind>(left, right);
  return PerLane<T, kind>{}(left, right).at[0];
}

template <class T, DivisionKind kind>
DIVV3_INLINE Vec<T> divide_by_one_integer(const Thread& thread, Vec<T> left, T divisor) {
  if (__builtin_expect(divisor == 0, 0)) {
    thread.met_zero_divisor();
    return Vec<T>{};
  }
  if constexpr (std::is_signed_v<T>) {
    if (divisor < 0) return ByOneInteger<T, kind, true>(divisor)(left).at[0];
  }
  return ByOneInteger<T, kind, false>(divisor)(left).at[0];
}

// One of our vectors, from lane `first` on. ATen's may be wider.
template <class T, class Operand>
DIVV3_INLINE Vec<T> lanes_from(const Operand& operand, int first) {
  if constexpr (kIsVector<Operand>) {
    static_assert(sizeof operand == Operand::size() * sizeof(T) && sizeof operand % kBytes == 0);
    return load<Vec<T>>(reinterpret_cast<const char*>(&operand) + first * sizeof(T));
  } else {
    return splat<Vec<T>>(static_cast<T>(operand));
  }
}

// The lanes past the end of a tail hold anything, zeros too.
template <class T, std::size_t... lane>
DIVV3_INLINE Vec<T> ones_from(int64_t count, Vec<T> values, std::index_sequence<lane...>) {
  if (count >= kLanes<T>) return values;
  return Vec<T>{T(lane)...} < T(count) ? values : splat<Vec<T>>(1);
}

// Only the first `count` lanes of a vector hold elements.
template <class T, DivisionKind kind, class Left, class Right>
DIVV3_INLINE auto divide(const Thread& thread, const Left& left, const Right& right,
                         int64_t count = 1) {
  static_assert(kOf<kind>.outputs() == 1);
  if constexpr (kIsVector<Left> || kIsVector<Right>) {
    // Setting up a multiplier takes a division, which only for bytes is cheap enough to repeat.
    constexpr bool multiplies = kIsConstant<Right> || (!kIsVector<Right> && sizeof(T) == 1);
    using Result = std::conditional_t<kIsVector<Left>, Left, Right>;
    Result result;
#pragma GCC unroll 8
    for (int first = 0; first < Result::size(); first += kLanes<T>) {
      Vec<T> lanes = lanes_from<T>(left, first);
      if (first >= count) {
        // Nothing to divide.
      } else if constexpr (kIsPositiveConstant<Right>) {
        lanes = divide_by_constant<T, kind, Right::value>(lanes);
      } else if constexpr (multiplies) {
        lanes = divide_by_one_integer<T, kind>(thread, lanes, static_cast<T>(right));
      } else {
        const Vec<T> divisors =
            ones_from<T>(count - first, lanes_from<T>(right, first), LaneIndices<Vec<T>>{});
        lanes = divide_lanes<T, kind>(thread, lanes, divisors);
      }
      store(reinterpret_cast<char*>(&result) + first * sizeof(T), lanes);
    }
    return result;
  } else if constexpr (std::is_integral_v<T>) {
    return divide_integer<T, kind>(thread, static_cast<T>(left), static_cast<T>(right));
  } else {
    const Vec<T> dividend = lanes_from<T>(left, 0), divisor = lanes_from<T>(right, 0);
    if (__builtin_expect(!thread.has_default_environment, 0))
      return T{divide_lanes<T, kind>(thread, dividend, divisor)[0]};
    // The divider takes one float several times as fast as a vector.
    const Vec<T> quotient = splat<Vec<T>>(dividend[0] / divisor[0]);
    return T{yielded<T, kind>(divide_floats<kind>(dividend, divisor, quotient)).at[0][0]};
  }
}

template <class Short>
DIVV3_INLINE F32 rounded_lanes(F32 values) {
  if constexpr (std::is_same_v<Short, element::Half>) {
    return widen_half(narrow_half(values, values)).low;
  } else {
    // A NaN's lower half could carry into its sign.
    const U32 bits = (U32)values, nearest = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
    return values == values ? (F32)nearest : values;
  }
}

// Float32 values, rounded to those of a 16-bit float.
template <class Short, class Values>
DIVV3_INLINE Values rounded(Values values) {
  if constexpr (kIsVector<Values>) {
#pragma GCC unroll 8
    for (int first = 0; first < Values::size(); first += kLanes<float>) {
      store(reinterpret_cast<char*>(&values) + first * sizeof(float),
            rounded_lanes<Short>(lanes_from<float>(values, first)));
    }
    return values;
  } else {
    return rounded_lanes<Short>(splat<F32>(values))[0];
  }
}

// Wraps the integers of `result` into the range of Narrow, since ATen's conversions may saturate.
// If it `checks`, that fails the kernel, unless the `operand` of the wider dtype fits Narrow: the
// one result that wraps is then MIN by -1.
template <class Narrow, class T, bool checks, class Operand, class Result>
DIVV3_INLINE Result wrapped(const Thread& thread, const Operand& operand, Result result,
                            int64_t count) {
  using U = std::make_unsigned_t<T>;
  constexpr U kMask = std::make_unsigned_t<Narrow>(-1),
              kOffset = std::is_signed_v<Narrow> ? kMask / 2 + 1 : 0;
  const auto wrap = [](auto bits) DIVV3_INLINE_LAMBDA {
    return decltype(bits)(((bits + kOffset) & kMask) - kOffset);
  };
  bool has_wrapped = false;
  if constexpr (kIsVector<Result>) {
    for (int first = 0; first < Result::size() && first < count; first += kLanes<T>) {
      const Vec<U> bits =
          (Vec<U>)ones_from<T>(count - first, lanes_from<T>(result, first), LaneIndices<Vec<T>>{});
      has_wrapped |= any(wrap(bits) != bits);
      store(reinterpret_cast<char*>(&result) + first * sizeof(T), wrap(bits));
    }
  } else {
    has_wrapped = wrap(U(result)) != U(result);
    result = wrap(U(result));
  }
  if (checks && has_wrapped && wrap(load<U>(&operand)) != load<U>(&operand))
    thread.fail("torch_divv3: the result of a division does not fit its dtype");
  return result;
}

}  // namespace
}  // namespace divv3::fused
