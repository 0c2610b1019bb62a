#include "go_asm.h"
#include "textflag.h"

// DI holds the shift, and R8, R9 and R10 its ends. The current row, plane and slab are in SI, R11 and
// R13, and DX, R12 and R15 count them. BX is the step to the next row, and CX the length of a run.

#define ROW (shift_slab+slab_axes)
#define PLANE (ROW+axis__size)

#define EACH_ROW(slab, plane, row) \
slab:                                 \
	MOVQ R13, R11                     \
	MOVQ (PLANE+axis_extent)(DI), R12 \
plane:                                \
	MOVQ R11, SI                      \
	MOVQ (ROW+axis_extent)(DI), DX    \
	PCALIGN $32                       \
row:

#define END_ROWS(slab, plane, row) \
	ADDQ BX, SI                             \
	DECQ DX                                 \
	JNZ  row                                \
	ADDQ (PLANE+axis_stride)(DI), R11       \
	DECQ R12                                \
	JNZ  plane                              \
	ADDQ (shift_stack+axis_stride)(DI), R13 \
	DECQ R15                                \
	JNZ  slab                               \
	RET

#define BOTH(at, move, register) \
	move (at), register        \
	move register, (at)(R8*1)  \
	move (at)(R9*1), register  \
	move register, (at)(R10*1)

#define ONE_WORD(slab, plane, row, move, register) \
	EACH_ROW(slab, plane, row) \
	BOTH(SI, move, register)   \
	END_ROWS(slab, plane, row)

// A run that is no power of two is copied as two words that overlap.
#define TWO_WORDS(run, slab, plane, row, bytes, move, register) \
run:                           \
	SUBQ $bytes, CX            \
	SUBQ CX, BX                \
	EACH_ROW(slab, plane, row) \
	BOTH(SI, move, register)   \
	ADDQ CX, SI                \
	BOTH(SI, move, register)   \
	END_ROWS(slab, plane, row)

TEXT ·copyTwins(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ s+0(FP), DI
	MOVQ from+8(FP), R13
	MOVQ (shift_ends+ends_to)(DI), R8
	MOVQ (shift_ends+ends_twinFrom)(DI), R9
	MOVQ (shift_ends+ends_twinTo)(DI), R10
	MOVQ (ROW+axis_stride)(DI), BX
	MOVQ (shift_stack+axis_extent)(DI), R15
	MOVQ (shift_slab+slab_runBytes)(DI), CX
	CMPQ CX, $8
	JA   over8
	JB   under8
	ONE_WORD(slab8, plane8, row8, MOVQ, AX)

under8:
	CMPQ CX, $4
	JA   run5
	JEQ  slab4
	CMPQ CX, $1
	JA   run2
	ONE_WORD(slab1, plane1, row1, MOVB, AX)
	TWO_WORDS(run2, slab2, plane2, row2, 2, MOVW, AX)
	ONE_WORD(slab4, plane4, row4, MOVL, AX)
	TWO_WORDS(run5, slab5, plane5, row5, 4, MOVL, AX)

over8:
	CMPQ CX, $32
	JA   over32
	CMPQ CX, $16
	JA   run17
	JEQ  slab16
	TWO_WORDS(run9, slab9, plane9, row9, 8, MOVQ, AX)
	ONE_WORD(slab16, plane16, row16, MOVOU, X0)
	TWO_WORDS(run17, slab17, plane17, row17, 16, MOVOU, X0)

over32:
	EACH_ROW(slab33, plane33, row33)
	MOVQ (shift_slab+slab_runBytes)(DI), CX
	LEAQ -16(SI)(CX*1), CX // where the last 16 bytes begin
	MOVQ SI, AX

word33:
	BOTH(AX, MOVOU, X0)
	ADDQ $16, AX
	CMPQ AX, CX
	JB   word33
	BOTH(CX, MOVOU, X0)
	END_ROWS(slab33, plane33, row33)
