package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// Immediate operands.
const (
	unordered     = operand.U8(3)
	toNearestEven = operand.U8(0)
)

// float is the instructions of one precision.
type float struct {
	size                                      int
	nan                                       uint64
	add, multiply, min, max, compare, permute instruction
	addSubtract                               func(b, a, to operand.Op)
	blend                                     func(mask, set, unset, to operand.Op)
	// For permute: of each complex number, the real part twice, the imaginary part twice,
	// and the parts swapped.
	reals, imaginaries, swapped operand.U8
}

var single = float{
	size: 4, nan: 0x7fc0_0000_7fc0_0000,
	add: asm.VADDPS, multiply: asm.VMULPS, min: asm.VMINPS, max: asm.VMAXPS, compare: asm.VCMPPS,
	permute: asm.VPERMILPS, addSubtract: asm.VADDSUBPS, blend: asm.VBLENDVPS,
	reals: 0b10_10_00_00, imaginaries: 0b11_11_01_01, swapped: 0b10_11_00_01,
}

var double = float{
	size: 8, nan: 0x7ff8_0000_0000_0000,
	add: asm.VADDPD, multiply: asm.VMULPD, min: asm.VMINPD, max: asm.VMAXPD, compare: asm.VCMPPD,
	permute: asm.VPERMILPD, addSubtract: asm.VADDSUBPD, blend: asm.VBLENDVPD,
	reals: 0b0000, imaginaries: 0b1111, swapped: 0b0101,
}

func (f float) kernel(op string) *kernel {
	k := &kernel{name: fmt.Sprint(op, "Float", 8*f.size), size: f.size, vector: 32, constant: f.nan}
	k.fromMemory = op == "sum" || op == "prod"
	switch op {
	case "sum":
		k.combine = func(r registers) { f.add(r.b, r.a, r.a); f.canonical(r) }
	case "prod":
		k.combine = func(r registers) { f.multiply(r.b, r.a, r.a); f.canonical(r) }
	case "min":
		k.combine = func(r registers) { f.extreme(r, f.min, asm.VORPS) }
	case "max":
		k.combine = func(r registers) { f.extreme(r, f.max, asm.VANDPS) }
	default:
		return nil
	}
	return k
}

func (f float) canonical(r registers) {
	f.compare(unordered, r.a, r.a, r.t)
	f.blend(r.t, r.constant, r.a, r.a)
}

// extreme picks both ways round and merges the bits, since the processor settles a tie
// between -0 and +0 by the order of the operands.
func (f float) extreme(r registers, pick, merge instruction) {
	f.compare(unordered, r.b, r.a, r.t)
	pick(r.a, r.b, r.u)
	pick(r.b, r.a, r.a)
	merge(r.u, r.a, r.a)
	f.blend(r.t, r.constant, r.a, r.a)
}

func (f float) complexKernel(op string) *kernel {
	if op != "sum" && op != "prod" {
		return nil
	}
	k := f.kernel(op)
	k.name, k.size = fmt.Sprint(op, "Complex", 16*f.size), 2*f.size
	if op == "prod" {
		k.combine = func(r registers) {
			f.permute(f.imaginaries, r.a, r.t)
			f.permute(f.reals, r.a, r.a)
			f.permute(f.swapped, r.b, r.u)
			f.multiply(r.b, r.a, r.a) // ac, ad
			f.multiply(r.u, r.t, r.t) // bd, bc
			f.addSubtract(r.t, r.a, r.a)
			f.canonical(r)
		}
	}
	return k
}

// half widens to float32, whose canonical NaN narrows to float16's.
func half(op string) *kernel {
	wide := single.kernel(op)
	if wide == nil {
		return nil
	}
	return &kernel{name: op + "Float16", size: 2, vector: 16, constant: wide.constant, combine: func(r registers) {
		asm.VCVTPH2PS(xmm.a, r.a)
		asm.VCVTPH2PS(xmm.b, r.b)
		wide.combine(r)
		asm.VCVTPS2PH(toNearestEven, r.a, xmm.a)
	}}
}
