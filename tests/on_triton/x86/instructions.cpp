// Our reading of the 910B's vector instructions, which Huawei's library calls as llvm.hivm.*.
// It is a model of their values. Nothing here shows what a chip does, or how long it takes.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>

using u8 = uint8_t;
using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;
using f16 = _Float16;
using f32 = float;
using Word = uint64_t;

extern "C" {
// The tests set these. The divider errs by up to so many last places.
int divider_error = 0;
bool flushes_subnormals = false;
}

namespace {

// An instruction repeats over 256 bytes at a time, in 8 blocks.
constexpr Word kBlockBytes = 32, kRepeatBytes = 256;

Word control, mask[2], comparison_mask[2], vector_addresses[8][8];
f32 last_maximum;

Word field(Word word, int at, int bits) { return word >> at & ((Word{1} << bits) - 1); }

// In blocks, from one block to the next and from one repeat to the next.
struct Strides {
  Word block, repeat;
};

template <class T>
T& lane_of(T* start, Strides strides, Word repeat, Word lane) {
  constexpr Word kInBlock = kBlockBytes / sizeof(T);
  return start[(repeat * strides.repeat + lane / kInBlock * strides.block) * kInBlock +
               lane % kInBlock];
}

// The mask register holds either a count of elements, or a bit for each lane of every repeat.
template <class Visit>
void for_each_lane(Word lanes, Word config, Visit visit) {
  const bool counts = field(control, 56, 1);
  const Word total = counts ? mask[0] : field(config, 56, 8) * lanes;
  for (Word i = 0; i < total; ++i) {
    const Word lane = i % lanes;
    if (counts || field(mask[lane / 64], lane % 64, 1)) visit(i / lanes, lane);
  }
}

// A repeat reads all of its lanes before it writes any, so a conversion may widen in place.
template <class Out, class In, class Function>
void unary(Out* out, In* in, Word config, Function function) {
  const Strides to{field(config, 0, 16), field(config, 32, 8) | field(config, 52, 4) << 8};
  const Strides from{field(config, 16, 16), field(config, 40, 12)};
  constexpr Word kLanes = kRepeatBytes / std::max(sizeof(Out), sizeof(In));
  In read[kLanes];
  Word read_repeat = -1;
  for_each_lane(kLanes, config, [&](Word repeat, Word lane) {
    for (Word each = 0; repeat != read_repeat && each < kLanes; ++each)
      read[each] = lane_of(in, from, repeat, each);
    read_repeat = repeat;
    lane_of(out, to, repeat, lane) = function(read[lane]);
  });
}

Strides strides_in_binary(Word config, int operand) {
  return {field(config, 8 * operand, 8), field(config, 24 + 8 * operand, 8)};
}

template <class T, class Function>
void binary(T* out, T* left, T* right, Word config, Function function) {
  for_each_lane(kRepeatBytes / sizeof(T), config, [&](Word repeat, Word lane) {
    lane_of(out, strides_in_binary(config, 0), repeat, lane) =
        function(lane_of(left, strides_in_binary(config, 1), repeat, lane),
                 lane_of(right, strides_in_binary(config, 2), repeat, lane));
  });
}

template <class T>
void fill(T* out, T value, Word config) {
  unary(out, out, config, [&](T) { return value; });
}

template <class Function>
void compare(u8* bits, f32* left, f32* right, Word config, Function holds) {
  const Word total = field(control, 56, 1) ? mask[0] : field(config, 56, 8) * 64;
  for (Word i = 0; i < total; ++i) {
    const bool bit = holds(lane_of(left, strides_in_binary(config, 1), i / 64, i % 64),
                           lane_of(right, strides_in_binary(config, 2), i / 64, i % 64));
    bits[i / 8] = (bits[i / 8] & ~(1 << i % 8)) | bit << i % 8;
  }
}

f32 flushed(f32 value) {
  const bool is_lost = flushes_subnormals && std::fpclassify(value) == FP_SUBNORMAL;
  return is_lost ? std::copysign(0.0f, value) : value;
}

f32 divided(f32 dividend, f32 divisor) {
  static std::minstd_rand random;
  const f32 quotient = flushed(flushed(dividend) / flushed(divisor));
  if (!std::isnormal(quotient)) return quotient;
  const int error = std::uniform_int_distribution(-1, 1)(random) * divider_error;
  return std::bit_cast<f32>(std::bit_cast<s32>(quotient) + error);
}

template <class Integer>
Integer saturated(long double value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? 0 : std::clamp<long double>(value, Limits::min(), Limits::max());
}

// Rows of bytes, between global memory and the core's buffer. There a row takes whole blocks.
void move_rows(char* to, char* from, Word config, Word gaps, bool is_load) {
  const Word length = field(config, 16, 21), padded = (length + 31) / 32 * 32;
  for (Word row = 0; row < field(config, 4, 12); ++row) {
    std::memcpy(to, from, length);
    from += is_load ? length + field(gaps, 0, 32) : padded + kBlockBytes * field(gaps, 0, 32);
    to += is_load ? padded + kBlockBytes * field(gaps, 32, 32) : length + field(gaps, 32, 32);
  }
}

}  // namespace

// clang-format off
#define BINARY(name, T, value)                                           \
  void hivm_##name##_##T(T* out, T* left, T* right, Word config) {       \
    binary(out, left, right, config, [](T a, T b) { return value; });    \
  }
#define BY_SCALAR(name, T, Scalar, value)                                \
  void hivm_##name##_##T(T* out, T* in, Scalar scalar, Word config) {    \
    unary(out, in, config, [b = T(scalar)](T a) { return value; });      \
  }
#define UNARY(name, Out, In, value)                                      \
  void hivm_##name(Out* out, In* in, Word config) {                      \
    unary(out, in, config, [](In a) { return value; });                  \
  }
#define MOVES(bits)                                                                            \
  void hivm_MOV_OUT_TO_UB_ALIGN_b##bits##_V220(char* to, char* from, Word config, Word gaps) { \
    move_rows(to, from, config, gaps, true);                                                   \
  }                                                                                            \
  void hivm_MOV_UB_TO_OUT_ALIGN_b##bits##_V220(char* to, char* from, Word config, Word gaps) { \
    move_rows(to, from, config, gaps, false);                                                  \
  }

extern "C" {

// Instructions run in order here, so there is nothing to wait for.
void hivm_BARRIER() {}
void hivm_SET_FLAG_IMM() {}
void hivm_WAIT_FLAG_IMM() {}
void hivm_SET_MOV_PAD_VAL() {}

Word hivm_GET_CTRL() { return control; }
void hivm_SET_CTRL(Word value) { control = value; }
Word hivm_SBITSET0(Word word, Word bit) { return word & ~(Word{1} << bit); }
Word hivm_SBITSET1(Word word, Word bit) { return word | Word{1} << bit; }
void hivm_MOVEMASK(Word half, Word value) { mask[half] = value; }
void hivm_SET_CMPMASK(void* from) { std::memcpy(comparison_mask, from, sizeof comparison_mask); }

MOVES(8) MOVES(16) MOVES(32)

void hivm_MOVEV_s16(s16* out, Word value, Word config) { fill<s16>(out, value, config); }
void hivm_MOVEV_u16(s16* out, Word value, Word config) { fill<s16>(out, value, config); }
void hivm_MOVEV_s32(s32* out, Word value, Word config) { fill<s32>(out, value, config); }
void hivm_MOVEV_f32(f32* out, f32 value, Word config) { fill(out, value, config); }
// A bfloat16 is passed as a float16 is, and only copied.
void hivm_MOVEV_f16(f16* out, f16 value, Word config) { fill(out, value, config); }
void hivm_MOVEV_bf16(f16* out, f16 value, Word config) { fill(out, value, config); }

// The build wraps signed integers.
BINARY(VADD, s32, a + b)
BINARY(VSUB, s32, a - b)
BINARY(VMUL, s32, a * b)
BINARY(VAND, s16, a & b)
BINARY(VOR, s16, a | b)
BINARY(VADD, f32, flushed(flushed(a) + flushed(b)))
BINARY(VSUB, f32, flushed(flushed(a) - flushed(b)))
BINARY(VMUL, f32, flushed(flushed(a) * flushed(b)))
BINARY(VDIV, f32, divided(a, b))
BINARY(VMAX, f32, flushed(std::isnan(a) || a > b ? a : b))
BY_SCALAR(VADDS, s32, Word, a + b)
BY_SCALAR(VMULS, s32, Word, a * b)
BY_SCALAR(VMINS, s32, Word, std::min(a, b))
BY_SCALAR(VMAXS, s32, Word, std::max(a, b))
BY_SCALAR(VSHL, s32, Word, a << b)
BY_SCALAR(VADDS, f32, f32, flushed(flushed(a) + flushed(b)))
BY_SCALAR(VMULS, f32, f32, flushed(flushed(a) * flushed(b)))
BY_SCALAR(VMINS, f32, f32, flushed(std::min(a, b)))
BY_SCALAR(VMAXS, f32, f32, flushed(std::max(a, b)))
UNARY(VNOT_s16, s16, s16, ~a)
UNARY(VABS_f32, f32, f32, flushed(std::abs(a)))

// The letter is the rounding: to the nearest, floor, ceiling or zero.
UNARY(VCONV_f322f32f_v220, f32, f32, std::floor(flushed(a)))
UNARY(VCONV_f322f32c_v220, f32, f32, std::ceil(flushed(a)))
UNARY(VCONV_f322f16r_v220, f16, f32, f16(a))
UNARY(VCONV_f322s32z_v220, s32, f32, saturated<s32>(a))
UNARY(VCONV_f322s64z_v220, s64, f32, saturated<s64>(a))
UNARY(VCONV_f162f32_v220, f32, f16, f32(a))
UNARY(VCONV_f162s32r_v220, s32, f16, saturated<s32>(std::rint(f32(a))))
UNARY(VCONV_f162s32z_v220, s32, f16, saturated<s32>(f32(a)))
UNARY(VCONV_u82f16_v220, f16, u8, f16(a))
UNARY(VCONV_s82f16_v220, f16, s8, f16(a))
UNARY(VCONV_s162f32_v220, f32, s16, f32(a))
UNARY(VCONV_s322f32r_v220, f32, s32, f32(a))
UNARY(VCONV_s642f32r_1_v220, f32, s64, f32(a))
UNARY(VCONV_s322s64_1_v220, s64, s32, a)
UNARY(VCONV_f322s32r_v220, s32, f32, saturated<s32>(std::rint(a)))
// The library sets this bit of the control register where a cast is to wrap.
UNARY(VCONV_s322s16_v220, s16, s32, field(control, 59, 1) ? s16(a) : saturated<s16>(a))
UNARY(VCONV_s642s32_1_v220, s32, s64, field(control, 59, 1) ? s32(a) : saturated<s32>(a))
// clang-format on

void hivm_VSHR_s32(s32* out, s32* in, Word shift, Word config) {
  unary(out, in, config, [&](s32 a) { return a >> shift; });
}

void hivm_VCMPV_LT_f32(u8* bits, f32* left, f32* right, Word config) {
  compare(bits, left, right, config, [](f32 a, f32 b) { return flushed(a) < flushed(b); });
}

void hivm_VCMPV_GT_f32(u8* bits, f32* left, f32* right, Word config) {
  compare(bits, left, right, config, [](f32 a, f32 b) { return flushed(a) > flushed(b); });
}

// Between two vectors, the comparison mask holds the address of the bits. Between a vector and a
// scalar it holds the scalar, and `other` has the bits.
void hivm_VSEL_f32_1(s32* out, s32* if_set, s32* other, Word config) {
  const bool has_two_vectors = field(config, 48, 2) == 2;
  const u8* bits = has_two_vectors ? reinterpret_cast<u8*>(comparison_mask[0] & 0xFFFFFFFF)
                                   : reinterpret_cast<u8*>(other);
  for_each_lane(64, config, [&](Word repeat, Word lane) {
    const auto at = [&](s32* start, int operand) -> s32& {
      return lane_of(start, strides_in_binary(config, operand), repeat, lane);
    };
    const bool is_set = field(bits[repeat * 8 + lane / 8], lane % 8, 1);
    at(out, 0) = is_set ? at(if_set, 1) : has_two_vectors ? at(other, 2) : comparison_mask[0];
  });
}

// The maximum of each repeat. A register keeps that of them all.
void hivm_VCMAX_f32_order_v220(f32* out, f32* in, Word config) {
  const Strides from{field(config, 16, 16), field(config, 32, 16)};
  last_maximum = -INFINITY;
  for_each_lane(64, config, [&](Word repeat, Word lane) {
    const f32 value = lane_of(in, from, repeat, lane);
    f32& maximum = out[repeat * field(config, 0, 16)];
    maximum = lane == 0 ? value : std::max(maximum, value);
    last_maximum = std::max(last_maximum, value);
  });
}

Word hivm_GET_MAX_MIN_CNT() { return std::bit_cast<uint32_t>(last_maximum); }

void hivm_MOV_UB_TO_UB_v220(char* to, char* from, Word config) {
  const Word length = field(config, 16, 16) * kBlockBytes;
  for (Word row = 0; row < field(config, 4, 12); ++row) {
    std::memmove(to, from, length);
    from += length + field(config, 32, 16) * kBlockBytes;
    to += length + field(config, 48, 16) * kBlockBytes;
  }
}

// Each of a repeat's 8 elements fills a block.
void hivm_VBRCB_b32(s32* out, s32* in, Word config) {
  const Strides to{field(config, 0, 16), field(config, 32, 8) | field(config, 52, 4) << 8};
  for (Word i = 0; i < field(config, 56, 8) * 64; ++i) lane_of(out, to, i / 64, i % 64) = in[i / 8];
}

void hivm_MOVEVA(Word vector, Word at, Word first, Word second) {
  vector_addresses[vector][at] = first;
  vector_addresses[vector][at + 1] = second;
}

// Transposes 16 by 16 bytes, between one half of each of two sets of 16 blocks. A single repeat
// starts one stride in.
void hivm_S_VNCHWCONV_b8(Word to, Word from, Word config, Word to_half, Word from_half) {
  const Word repeats = field(config, 56, 8);
  for (Word repeat = repeats == 1; repeat < repeats + (repeats == 1); ++repeat) {
    const auto block = [&](Word vector, Word index, int stride_at, Word half) {
      return reinterpret_cast<u8*>(vector_addresses[vector + index / 8][index % 8]) + 16 * half +
             repeat * field(config, stride_at, 16) * kBlockBytes;
    };
    u8 square[16][16];
    for (Word row = 0; row < 16; ++row)
      std::memcpy(square[row], block(from, row, 16, from_half), 16);
    for (Word i = 0; i < 256; ++i) block(to, i / 16, 0, to_half)[i % 16] = square[i % 16][i / 16];
  }
}

// For translation.py: MLIR's descriptor of the memory at an address.
void _mlir_ciface_bytes_at(Word* descriptor, Word address) {
  std::ranges::copy(std::array<Word, 5>{address, address, 0, 0, 1}, descriptor);
}

// LLVM calls this where it has widened a bfloat16 to move it, and GCC 12's library lacks it.
f16 __truncsfbf2(f32 value) { return std::bit_cast<f16>(s16(std::bit_cast<s32>(value) >> 16)); }
}
