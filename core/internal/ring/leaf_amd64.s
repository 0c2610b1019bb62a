#include "textflag.h"

// These system calls are made here because the direct entry cannot use the runtime's.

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
