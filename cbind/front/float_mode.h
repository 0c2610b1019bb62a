/* Go, and our promise of equal bits, need the default floating-point mode: no traps, rounding to
 * nearest, no flushing to zero. The caller's mode comes back afterwards. */
#ifndef PMR_FLOAT_MODE_H
#define PMR_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

typedef uint32_t float_mode;
enum { FLOAT_DEFAULT = 0x1f80, FLOAT_FLAGS = 0x3f };

static inline float_mode float_mode_get(void) { return __builtin_ia32_stmxcsr(); }
static inline void float_mode_set(float_mode mode) { __builtin_ia32_ldmxcsr(mode); }

#elif defined(__aarch64__)

typedef uint64_t float_mode;
enum { FLOAT_DEFAULT = 0, FLOAT_FLAGS = 0 };

static inline float_mode float_mode_get(void) {
  float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void float_mode_set(float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "pmr supports x86-64 and AArch64"
#endif

static inline int float_mode_is_default(float_mode mode) { return (mode & ~(float_mode)FLOAT_FLAGS) == FLOAT_DEFAULT; }

static inline float_mode float_mode_enter(void) {
  float_mode callers = float_mode_get();
  if (!float_mode_is_default(callers)) float_mode_set(FLOAT_DEFAULT);
  return callers;
}

#endif
