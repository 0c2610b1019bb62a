package main

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/attr"
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// kernel is an operation on vector registers, which emit puts in loops.
type kernel struct {
	name     string
	size     int    // bytes of an element
	vector   int    // bytes of the elements that fill a YMM register
	constant uint64 // repeated across registers.constant, unless it is 0
	// combine sets a to a op b, and may overwrite b, t and u.
	combine func(r registers)
	// fromMemory says that combine can take b as a memory operand, which saves a load.
	fromMemory bool
}

type registers struct{ a, b, t, u, constant operand.Op }

var (
	xmm = registers{reg.X0, reg.X1, reg.X2, reg.X3, reg.X4}
	ymm = registers{reg.Y0, reg.Y1, reg.Y2, reg.Y3, reg.Y4}
)

// symbol is private to the file: a kernel does not follow Go's calling convention.
func (k *kernel) symbol() string { return k.name + "<>" }

// emit writes loops over whole vectors, then eight bytes, then single elements. All run the
// same instructions, so an element's result cannot depend on where it lies. Short arrays
// never touch a YMM register and so need no VZEROUPPER.
func (k *kernel) emit() {
	constant := constantData(k.constant)
	asm.TEXT(k.symbol(), attr.NOSPLIT|attr.NOFRAME, "func()")

	// The pointers move to the arrays' ends, and count becomes a negative offset in bytes.
	if k.size > 1 {
		asm.SHLQ(operand.U8(bits.TrailingZeros(uint(k.size))), count)
	}
	for _, pointer := range []reg.Register{dst, left, right} {
		asm.ADDQ(count, pointer)
	}
	asm.NEGQ(count)

	widths := []int{k.vector, k.size}
	if k.size < 4 {
		widths = []int{k.vector, 8, k.size}
	}
	// Within and after a loop, count is ahead by that loop's width.
	ahead := 0
	for i, width := range widths {
		loop, done := fmt.Sprint("by", width), fmt.Sprint("after", width)
		r := xmm
		if i == 0 {
			r = ymm
		}
		asm.ADDQ(operand.I8(width-ahead), count)
		asm.JG(operand.LabelRef(done))
		if k.constant != 0 {
			asm.VPBROADCASTQ(constant, r.constant)
		}
		if i == 0 {
			// A loop this short runs at half speed if it straddles a cache line.
			asm.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(64)}})
		}
		asm.Label(loop)
		k.step(r, width)
		asm.ADDQ(operand.I8(width), count)
		asm.JLE(operand.LabelRef(loop))
		if i == 0 {
			asm.VZEROUPPER()
		}
		asm.Label(done)
		ahead = width
	}
	asm.RET()
}

// step combines exactly width bytes.
func (k *kernel) step(r registers, width int) {
	at := func(pointer reg.Register) operand.Mem {
		return operand.Mem{Base: pointer, Index: count, Scale: 1, Disp: -width}
	}
	a, b := xmm.a, xmm.b
	if width == 32 {
		a, b = ymm.a, ymm.b
	}
	load(width, at(left), a)
	if k.fromMemory && width == 32 {
		r.b = at(right)
	} else {
		load(width, at(right), b)
	}
	k.combine(r)
	store(width, a, at(dst))
}

func load(width int, from operand.Mem, to operand.Op) {
	switch width {
	case 1:
		asm.VPBROADCASTB(from, to)
	case 2:
		asm.VPBROADCASTW(from, to)
	case 4:
		asm.VMOVD(from, to)
	case 8:
		asm.VMOVQ(from, to)
	default:
		asm.VMOVDQU(from, to)
	}
}

func store(width int, from operand.Op, to operand.Mem) {
	switch width {
	case 1:
		asm.VPEXTRB(operand.U8(0), from, to)
	case 2:
		asm.VPEXTRW(operand.U8(0), from, to)
	case 4:
		asm.VMOVD(from, to)
	case 8:
		asm.VMOVQ(from, to)
	default:
		asm.VMOVDQU(from, to)
	}
}

var constants = map[uint64]operand.Mem{}

func constantData(value uint64) operand.Mem {
	if _, known := constants[value]; !known && value != 0 {
		constants[value] = asm.ConstData(fmt.Sprintf("x%016x", value), operand.U64(value))
	}
	return constants[value]
}
