// Note [Floating-point environment]
// torch.set_flush_denormal and fesetround change how one thread's floating-point unit rounds.
// A single IEEE division follows the calling thread's setting on every thread, as a user who made
// it expects. All other arithmetic takes several steps that are exact only by default, so it runs
// in the default environment.
#pragma once

#include <cfenv>
#include <cstdint>

namespace divv3::cpu {

// The control bits of this thread's unit.
struct FloatEnvironment {
#if defined(__x86_64__)
  static constexpr uint32_t kDefault = 0x1F80;  // MXCSR: to nearest, no flushing, no traps
  static uint32_t current() { return __builtin_ia32_stmxcsr() & ~kStatusFlags; }
  static void set(uint32_t control) {
    __builtin_ia32_ldmxcsr(control | (__builtin_ia32_stmxcsr() & kStatusFlags));
  }
  static constexpr uint32_t kStatusFlags = 0x3F;
#elif defined(__aarch64__)
  static constexpr uint32_t kDefault = 0;  // FPCR
  static uint32_t current() {
    uint64_t control;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void set(uint32_t control) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{control})); }
#else
  static constexpr uint32_t kDefault = FE_TONEAREST;
  static uint32_t current() { return std::fegetround(); }
  static void set(uint32_t control) { std::fesetround(control); }
#endif
};

// Writing the control bits is slow and reading them is not, so only a change is written.
class FloatEnvironmentGuard {
 public:
  explicit FloatEnvironmentGuard(uint32_t control = FloatEnvironment::kDefault)
      : before_(FloatEnvironment::current()), changes_(before_ != control) {
    if (changes_) FloatEnvironment::set(control);
  }
  ~FloatEnvironmentGuard() {
    if (changes_) FloatEnvironment::set(before_);
  }
  FloatEnvironmentGuard(const FloatEnvironmentGuard&) = delete;

 private:
  uint32_t before_;
  bool changes_;
};

}  // namespace divv3::cpu
