#include "quirks.h"

#include <atomic>

namespace fake_cann {
namespace {

std::atomic<Quirk> current_quirk = Quirk::kNone;

}  // namespace

bool has_quirk(Quirk quirk) { return current_quirk == quirk; }

extern "C" void fake_cann_set_quirk(Quirk quirk) { current_quirk = quirk; }

}  // namespace fake_cann
