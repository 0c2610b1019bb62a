/* Calls into the direct entry. */
#ifndef PMR_DIRECT_H
#define PMR_DIRECT_H

#include "../gocore/core.h"

#if defined(__x86_64__)

#define SSE_REGISTERS \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#ifdef __AVX512F__
#define VECTOR_REGISTERS                                                                                                    \
  SSE_REGISTERS, "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", \
      "xmm28", "xmm29", "xmm30", "xmm31", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#else
#define VECTOR_REGISTERS SSE_REGISTERS
#endif

/* The compiler's unwind table knows nothing of a lowered stack. A signal handler's backtrace must end there, not go astray. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define END_BACKTRACES ".cfi_remember_state\n\t.cfi_undefined %%rip\n\t"
#define ALLOW_BACKTRACES ".cfi_restore_state\n\t"
#else
#define END_BACKTRACES ""
#define ALLOW_BACKTRACES ""
#endif

/* Go takes four words in rax, rbx, rcx and rdi, with xmm15 zero and 32 bytes of stack to spill them, here below the
 * red zone. It keeps only rbp. r14, which would be g, is cleared. A stub to translate from C's convention
 * would add 3 ns. cbind/gdb/backtraces.py knows the last two instructions, and resumes a backtrace after them. */
static inline __attribute__((always_inline)) long direct_call(core_direct_entry *entry, core_thread *thread, uintptr_t handle,
                                                              uintptr_t first, uintptr_t second) {
  long result = (long)thread;
  __asm__ volatile("xor %%r14d, %%r14d\n\t"
                   "xorps %%xmm15, %%xmm15\n\t"
                   "sub $160, %%rsp\n\t" END_BACKTRACES
                   "call *%%rdx\n\t"
                   "add $160, %%rsp\n\t" ALLOW_BACKTRACES
                   "nop"
                   : "+a"(result), "+b"(handle), "+c"(first), "+D"(second), "+d"(entry)
                   :
                   : "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", VECTOR_REGISTERS, "cc", "memory");
  return result;
}

#else

/* There are no entries to call. */
#define direct_call(entry, thread, handle, first, second) ((void)(handle), (void)(first), (void)(second), CORE_DECLINED)

#endif
#endif
