#include "go_asm.h"
#include "textflag.h"

// FROM_C calls a Go function of four words from C. Go takes them on the stack, and keeps none
// of the registers that C expects back.
#define FROM_C(function) \
	ADJSP $88            \
	MOVQ  DI, 0(SP)      \
	MOVQ  SI, 8(SP)      \
	MOVQ  DX, 16(SP)     \
	MOVQ  CX, 24(SP)     \
	MOVQ  BX, 40(SP)     \
	MOVQ  BP, 48(SP)     \
	MOVQ  R12, 56(SP)    \
	MOVQ  R13, 64(SP)    \
	MOVQ  R14, 72(SP)    \
	MOVQ  R15, 80(SP)    \
	CALL  function(SB)   \
	MOVQ  32(SP), AX     \
	MOVQ  40(SP), BX     \
	MOVQ  48(SP), BP     \
	MOVQ  56(SP), R12    \
	MOVQ  64(SP), R13    \
	MOVQ  72(SP), R14    \
	MOVQ  80(SP), R15    \
	ADJSP $-88           \
	RET

TEXT enterWindow<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·WindowCall)

TEXT enterExchange<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·ExchangeCall)

TEXT enterCollective<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·CollectiveCall)

TEXT enterQuery<>(SB), NOSPLIT|NOFRAME, $0
	FROM_C(·QueryCall)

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
	RET
