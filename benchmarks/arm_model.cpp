// For arm_model.py: divides one row with the built NEON kernels, and again with a plain loop.
//
//   arm_model ELEMENT ARITHMETIC LAYOUT BITS    BITS is the most that an operand's size takes
//
// A `yield` instruction opens and closes each of four runs: ours and the plain loop's on a short
// row, and then on one twice as long. It fails if the results differ.
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "cpu/simd/neon.h"

#include "cpu/arithmetic/functors.h"
#include "cpu/kernels/kernels.h"

namespace {

using namespace divv3;
using namespace divv3::kernels;

constexpr int kShortRow = 128;

// What C programmers write, given C's quotient. It does not look for a zero divisor, or MIN by -1.
template <class T, Rounding rounding>
DIVV3_INLINE Division<T> from_truncated(T a, T b, T quotient) {
  using U = std::make_unsigned_t<T>;
  const T remainder = a - quotient * b;
  const bool is_negative = std::is_signed_v<T> && (a ^ b) < 0;
  if constexpr (rounding == Rounding::Trunc) {
    return {quotient, remainder};
  } else if constexpr (rounding == Rounding::Floor) {
    const T down = (remainder != 0) & is_negative;
    return {T(quotient - down), T(remainder + (b & -down))};
  } else if constexpr (rounding == Rounding::Ceil) {
    return {T(quotient + ((remainder != 0) & !is_negative)), 0};
  } else {
    static_assert(rounding == Rounding::Nearest);
    const U past = remainder < 0 ? -remainder : remainder, size = b < 0 ? -b : b;
    const T away = U(past + (quotient & 1)) > U(size - past);
    return {T(is_negative ? quotient - away : quotient + away), 0};
  }
}

// For 64 bits and one positive divisor, the plain loop multiplies. See repeated_divisor.h.
template <class T, Rounding rounding>
auto plain_multiplier(T b) {
  using Wide = unsigned __int128;
  const int log = 64 - __builtin_clzll(b - 1);
  const uint64_t factor = (Wide{1} << (63 + std::is_unsigned_v<T> + log)) / b + 1;
  return [=](T a, T) DIVV3_INLINE_LAMBDA -> Division<T> {
    if constexpr (std::is_unsigned_v<T>) {
      const T high = Wide(a) * factor >> 64;
      return from_truncated<T, rounding>(a, b, (high + (a - high) / 2) >> (log - 1));
    } else if constexpr (rounding == Rounding::Floor) {
      const T below = a >> 63;
      const T quotient = uint64_t(Wide(uint64_t(a ^ below)) * factor >> 64) >> (log - 1) ^ below;
      return {quotient, a - quotient * b};
    } else {
      const T high = T(__int128(a) * T(factor) >> 64) + a;
      return from_truncated<T, rounding>(a, b, (high >> (log - 1)) - (a >> 63));
    }
  };
}

template <Yield yield, int x_step, int y_step, class T, class Divide>
__attribute__((noinline)) void plain_loop(const T* __restrict x, const T* __restrict y,
                                          T* __restrict out, T* __restrict second, int64_t count,
                                          Divide divide) {
  for (int64_t i = 0; i < count; ++i) {
    const Division<T> division = divide(x[i * x_step], y[i * y_step]);
    out[i] = yield == Yield::Remainder ? division.remainder : division.quotient;
    if (yield == Yield::QuotientAndRemainder) second[i] = division.remainder;
  }
}

template <class Run>
void marked(Run run) {
  asm volatile("yield" ::: "memory");
  run();
  asm volatile("yield" ::: "memory");
}

template <class T, DivisionKind kind, int x_step, int y_step>
bool agree(Element element, int bits) {
  constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
  constexpr int kLongRow = 2 * kShortRow;
  static T x[kLongRow], y[kLongRow], ours[2][kLongRow], plain[2][kLongRow];
  uint64_t state = 1;
  const auto draw = [&](int size_bits) {
    state = state * 0x9E3779B97F4A7C15 + 1;
    const T size = state >> (64 - size_bits) | 2;
    return std::is_signed_v<T> && (state >> 20 & 1) ? T(-size) : size;
  };
  for (int i = 0; i < kLongRow; ++i) x[i] = draw(bits), y[i] = draw(bits / 2 + 1);
  if (y_step == 0 && y[0] < 0) y[0] = -y[0];

  const auto divide = [] {
    if constexpr (y_step == 0 && sizeof(T) == 8) {
      return plain_multiplier<T, rounding>(y[0]);
    } else {
      return [](T a, T b) DIVV3_INLINE_LAMBDA { return from_truncated<T, rounding>(a, b, a / b); };
    }
  }();
  const auto block = [](T* data, int step) {
    return Block{reinterpret_cast<char*>(data), step * int64_t{sizeof(T)}, 0};
  };
  for (const int64_t count : {kShortRow, kLongRow}) {
    const Rows rows{{block(ours[0], 1), block(ours[1], 1)},
                    block(x, x_step),
                    block(y, y_step),
                    count,
                    1,
                    false};
    marked([&] { kNeon.row_kernel(element, kind)(rows); });
    marked([&] {
      plain_loop<kOf<kind>.yield, x_step, y_step>(x, y, plain[0], plain[1], count, divide);
    });
  }
  return std::memcmp(ours, plain, sizeof ours) == 0;
}

template <class T, DivisionKind kind>
bool agree(Element element, std::string_view layout, int bits) {
  if constexpr (kOf<kind>.divides() && !kOf<kind>.is_true_division() &&
                kOf<kind>.steps == Steps::Exact) {
    if (layout == "by a tensor") return agree<T, kind, 1, 1>(element, bits);
    if (layout == "by one divisor") return agree<T, kind, 1, 0>(element, bits);
    if (layout == "one dividend") return agree<T, kind, 0, 1>(element, bits);
  }
  std::abort();
}

template <class T>
bool agree(Element element, std::string_view kind, std::string_view layout, int bits) {
#define DIVV3_CASE(name, ...) \
  if (kind == #name) return agree<T, DivisionKind::name>(element, layout, bits);
  DIVV3_DIVISION_KINDS(DIVV3_CASE)
#undef DIVV3_CASE
  std::abort();
}

}  // namespace

int main(int, char** arguments) {
#define DIVV3_CASE(name)                       \
  if (arguments[1] == std::string_view(#name)) \
    return !agree<element::name>(Element::name, arguments[2], arguments[3], atoi(arguments[4]));
  DIVV3_INTEGER_DTYPES(DIVV3_CASE)
  std::abort();
}
