// The other answers to what CANN's sources leave open. The values are those of control.py.
#pragma once

namespace fake_cann {

enum class Quirk {
  kNone,
  kWrappingCasts,
  kInt64FloorInFloat32,
  kSaturatingInt64,
  kInt64ComparedInFloat32,
  kReciprocalDivision,
  kZeroDivisorFails,
  kModeLeftOutOfCache,
  kLongerDivV3Blocks,
  kDivV3OnOneCore,
  kSaturatingInt8Cast,
  kFloorOfExactQuotient,
};

bool has_quirk(Quirk quirk);

}  // namespace fake_cann
