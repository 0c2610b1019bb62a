#include "go_asm.h"
#include "textflag.h"

// FROM_C calls a Go function value of four words from C. Go takes them in AX, BX, CX and DI, with
// room on the stack to spill them and X15 zero, and keeps none of the registers that C expects
// back. R14, which would be g, is cleared. A call by name would pass through a wrapper that
// copies the arguments twice, and adds a tenth to the cost of a call. cbind/gdb/backtraces.py knows this frame.
#define FROM_C(function) \
	ADJSP $88              \
	MOVQ  BX, 40(SP)       \
	MOVQ  BP, 48(SP)       \
	MOVQ  R12, 56(SP)      \
	MOVQ  R13, 64(SP)      \
	MOVQ  R14, 72(SP)      \
	MOVQ  R15, 80(SP)      \
	MOVQ  DI, AX           \
	MOVQ  SI, BX           \
	MOVQ  CX, DI           \
	MOVQ  DX, CX           \
	XORL  R14, R14         \
	XORPS X15, X15         \
	MOVQ  function(SB), DX \
	CALL  (DX)             \
	MOVQ  40(SP), BX       \
	MOVQ  48(SP), BP       \
	MOVQ  56(SP), R12      \
	MOVQ  64(SP), R13      \
	MOVQ  72(SP), R14      \
	MOVQ  80(SP), R15      \
	ADJSP $-88             \
	RET

TEXT enterWindow<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_window)

TEXT enterExchange<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_exchange)

TEXT enterCollective<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_collective)

TEXT enterQuery<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_query)

TEXT enterHalo<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_halo)

TEXT enterPersistent<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_persistent)

TEXT enterMessage<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_message)

TEXT enterAccess<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·calls+callTable_access)

TEXT ·Addresses(SB), NOSPLIT, $0-8
	MOVQ entries+0(FP), DI
	LEAQ enterWindow<>(SB), AX
	MOVQ AX, Entries_Window(DI)
	LEAQ enterExchange<>(SB), AX
	MOVQ AX, Entries_Exchange(DI)
	LEAQ enterCollective<>(SB), AX
	MOVQ AX, Entries_Collective(DI)
	LEAQ enterQuery<>(SB), AX
	MOVQ AX, Entries_Query(DI)
	LEAQ enterHalo<>(SB), AX
	MOVQ AX, Entries_Halo(DI)
	LEAQ enterPersistent<>(SB), AX
	MOVQ AX, Entries_Persistent(DI)
	LEAQ enterMessage<>(SB), AX
	MOVQ AX, Entries_Message(DI)
	LEAQ enterAccess<>(SB), AX
	MOVQ AX, Entries_Access(DI)
	RET
