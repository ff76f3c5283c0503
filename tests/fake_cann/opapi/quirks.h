// The other answers to what CANN's sources leave open. The values are those of control.py.
#pragma once

namespace fake_cann {

enum class Quirk {
  kNone,
  kSaturatingCasts,
  kInt64FloorDivTruncates,
  kSaturatingArithmetic,
  kInt64ComparedInFloat32,
  kReciprocalDivision,
  kZeroDivisorFails,
  kModeLeftOutOfCache,
  kLongerDivV3Blocks,
  kDivV3OnOneCore,
  kSaturatingInt8Cast,
  kFloorOfExactQuotient,
  kInt64FloorModTruncates,
  kProductsFlushSubnormals,
  kClampDropsNan,
  kRemainderByProduct,
  kInt32FloorModInFloat32,
  kInt32TruncIsExact,
  kIeeeDivider,
  kExactQuotientsAreOff,
  kArithmeticFlushesSubnormals,
};

bool has_quirk(Quirk quirk);

}  // namespace fake_cann
