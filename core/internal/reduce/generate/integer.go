package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

type instruction = func(...operand.Op)

// These are indexed by the bytes of an element.
var (
	add         = [...]instruction{1: asm.VPADDB, 2: asm.VPADDW, 4: asm.VPADDD, 8: asm.VPADDQ}
	multiply    = [...]instruction{2: asm.VPMULLW, 4: asm.VPMULLD}
	equal       = [...]instruction{1: asm.VPCMPEQB, 2: asm.VPCMPEQW, 4: asm.VPCMPEQD, 8: asm.VPCMPEQQ}
	signedMin   = [...]instruction{1: asm.VPMINSB, 2: asm.VPMINSW, 4: asm.VPMINSD}
	signedMax   = [...]instruction{1: asm.VPMAXSB, 2: asm.VPMAXSW, 4: asm.VPMAXSD}
	unsignedMin = [...]instruction{1: asm.VPMINUB, 2: asm.VPMINUW, 4: asm.VPMINUD}
	unsignedMax = [...]instruction{1: asm.VPMAXUB, 2: asm.VPMAXUW, 4: asm.VPMAXUD}
	ones        = [...]uint64{1: 0x0101_0101_0101_0101, 2: 0x0001_0001_0001_0001, 4: 0x0000_0001_0000_0001, 8: 1}
)

func just(op instruction) func(registers) {
	return func(r registers) { op(r.b, r.a, r.a) }
}

func boolean(op string) *kernel {
	asByte := integer{size: 1}
	switch op {
	case "min", "land", "band":
		return asByte.kernel("land")
	case "max", "lor", "bor":
		return asByte.kernel("lor")
	case "lxor", "bxor":
		return asByte.kernel("lxor")
	}
	return nil
}

type integer struct {
	size   int
	signed bool
}

func (n integer) kernel(op string) *kernel {
	k := &kernel{name: fmt.Sprint(op, "Int", 8*n.size), size: n.size, vector: 32}
	switch op {
	case "sum":
		k.combine = just(add[n.size])
	case "prod":
		k.constant, k.combine = n.product()
	case "min", "max":
		if !n.signed { // only these depend on the sign
			k.name = fmt.Sprint(op, "Uint", 8*n.size)
		}
		k.constant, k.combine = n.extreme(op == "max")
	case "land", "lor", "lxor":
		k.constant, k.combine = ones[n.size], func(r registers) { n.logical(op, r) }
	case "band":
		k.combine = func(r registers) { asm.VPAND(r.b, r.a, r.a) }
	case "bor":
		k.combine = func(r registers) { asm.VPOR(r.b, r.a, r.a) }
	case "bxor":
		k.combine = func(r registers) { asm.VPXOR(r.b, r.a, r.a) }
	}
	return k
}

// product builds the 8-bit and 64-bit multiplications, which AVX2 lacks, from other widths.
func (n integer) product() (constant uint64, combine func(registers)) {
	switch n.size {
	case 1:
		return 0x00ff_00ff_00ff_00ff, func(r registers) {
			asm.VPMULLW(r.b, r.a, r.t) // right in the even bytes
			asm.VPAND(r.constant, r.t, r.t)
			asm.VPSRLW(operand.U8(8), r.a, r.a)
			asm.VPANDN(r.b, r.constant, r.b)
			asm.VPMULLW(r.b, r.a, r.a) // the odd bytes
			asm.VPOR(r.t, r.a, r.a)
		}
	case 8:
		return 0, func(r registers) {
			asm.VPSRLQ(operand.U8(32), r.a, r.t)
			asm.VPSRLQ(operand.U8(32), r.b, r.u)
			asm.VPMULUDQ(r.b, r.t, r.t)
			asm.VPMULUDQ(r.a, r.u, r.u)
			asm.VPADDQ(r.u, r.t, r.t)
			asm.VPSLLQ(operand.U8(32), r.t, r.t)
			asm.VPMULUDQ(r.b, r.a, r.a)
			asm.VPADDQ(r.t, r.a, r.a)
		}
	}
	return 0, just(multiply[n.size])
}

func (n integer) extreme(greatest bool) (constant uint64, combine func(registers)) {
	switch {
	case n.size == 8:
		return n.extreme64(greatest)
	case n.signed && greatest:
		return 0, just(signedMax[n.size])
	case n.signed:
		return 0, just(signedMin[n.size])
	case greatest:
		return 0, just(unsignedMax[n.size])
	}
	return 0, just(unsignedMin[n.size])
}

// extreme64 has only a signed comparison; flipping the top bits makes that unsigned.
func (n integer) extreme64(greatest bool) (constant uint64, combine func(registers)) {
	if !n.signed {
		constant = 1 << 63
	}
	return constant, func(r registers) {
		a, b := r.a, r.b
		if !n.signed {
			a, b = r.t, r.u
			asm.VPXOR(r.constant, r.a, a)
			asm.VPXOR(r.constant, r.b, b)
		}
		if greatest {
			a, b = b, a
		}
		asm.VPCMPGTQ(b, a, r.t) // where r.b wins
		asm.VBLENDVPD(r.t, r.b, r.a, r.a)
	}
}

func (n integer) logical(op string, r registers) {
	asm.VPXOR(r.t, r.t, r.t)
	isZero := func(x operand.Op) { equal[n.size](r.t, x, x) }
	switch op {
	case "land":
		isZero(r.a)
		isZero(r.b)
		asm.VPOR(r.b, r.a, r.a)
		asm.VPANDN(r.constant, r.a, r.a)
	case "lor":
		asm.VPOR(r.b, r.a, r.a)
		isZero(r.a)
		asm.VPANDN(r.constant, r.a, r.a)
	case "lxor":
		isZero(r.a)
		isZero(r.b)
		asm.VPXOR(r.b, r.a, r.a)
		asm.VPAND(r.constant, r.a, r.a)
	}
}
