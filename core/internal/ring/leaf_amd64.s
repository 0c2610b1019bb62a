#include "go_asm.h"
#include "textflag.h"

// System calls are made here because the direct entry cannot use the runtime's.

#define SYS_sched_yield 24
#define SYS_futex 202
#define FUTEX_WAKE 1

TEXT ·wake(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ  word+0(FP), DI
	MOVL  $FUTEX_WAKE, SI
	MOVL  $0x7fffffff, DX
	MOVL  $SYS_futex, AX
	SYSCALL
	RET

TEXT ·Yield(SB), NOSPLIT|NOFRAME, $0-0
	MOVL $SYS_sched_yield, AX
	SYSCALL
	RET

TEXT ·Pause(SB), NOSPLIT|NOFRAME, $0-0
	PAUSE
	RET

TEXT ·prefetch(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ entries+0(FP), SI
	MOVQ count+8(FP), CX

entry:
	MOVQ       watched_slot(SI), AX
	PREFETCHT0 (AX)
	MOVQ       watched_bytes(SI), DX
	TESTQ      DX, DX
	JZ         next
	MOVQ       watched_payload(SI), AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	SUBQ       $64, DX
	JG         line

next:
	ADDQ $watched__size, SI
	DECQ CX
	JNZ  entry
	RET

TEXT ·fetchLines(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ address+0(FP), AX
	MOVQ bytes+8(FP), CX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	SUBQ       $64, CX
	JG         line
	RET

TEXT ·claimLines(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ address+0(FP), AX
	MOVQ bytes+8(FP), CX

line:
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ $64, AX
	SUBQ $64, CX
	JG   line
	RET

TEXT ·FenceStores(SB), NOSPLIT|NOFRAME, $0-0
	SFENCE
	RET

TEXT ·streamLines(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ bytes+16(FP), CX

line:
	MOVOU  0(SI), X0
	MOVOU  16(SI), X1
	MOVOU  32(SI), X2
	MOVOU  48(SI), X3
	MOVNTO X0, 0(DI)
	MOVNTO X1, 16(DI)
	MOVNTO X2, 32(DI)
	MOVNTO X3, 48(DI)
	ADDQ   $64, SI
	ADDQ   $64, DI
	SUBQ   $64, CX
	JNZ    line
	SFENCE // unlike ordinary stores, these could pass the one that publishes them
	RET

TEXT ·copyLinesBackwards(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ bytes+16(FP), CX

line:
	VMOVDQU -32(SI)(CX*1), Y0
	VMOVDQU -64(SI)(CX*1), Y1
	VMOVDQA Y0, -32(DI)(CX*1)
	VMOVDQA Y1, -64(DI)(CX*1)
	SUBQ    $64, CX
	JNZ     line
	VZEROUPPER
	RET

TEXT ·settledTicks(SB), NOSPLIT|NOFRAME, $0-8
	MFENCE
	LFENCE
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET

TEXT ·Ticks(SB), NOSPLIT|NOFRAME, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
