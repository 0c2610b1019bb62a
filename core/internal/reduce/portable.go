// Package reduce combines two arrays element by element, for every type and operation that
// element.Type.Has allows. Portable and the kernels of Vector give the same bits:
//
//   - Integers wrap.
//   - Logical operations, and all operations on Bool, take non-zero as true and give 0 or 1.
//   - Min and max give NaN if either operand is NaN, and put -0 below +0.
//   - Every NaN result is the positive quiet NaN without a payload. Which operand's payload
//     would survive otherwise depends on the processor and the compiler.
//   - Float16 is computed in float32 and rounded to nearest, ties to even.
//   - The complex product is (ac-bd, ad+bc), each step rounded to the type's precision.
//
// The caller sets the default floating-point mode. Pointers may have any alignment.
// dst may equal left or right, but may not overlap them otherwise.
package reduce

import (
	"math"
	"unsafe"

	"pmr/core/internal/element"
)

var (
	nan32 = math.Float32frombits(0x7fc0_0000)
	nan64 = math.Float64frombits(0x7ff8_0000_0000_0000)
)

// Portable sets dst[i] = left[i] op right[i] for count elements, in plain Go.
// It panics unless t.Has(op).
func Portable(t element.Type, op element.Op, dst, left, right unsafe.Pointer, count uintptr) {
	if !t.Has(op) {
		panic("reduce: " + t.String() + " has no " + op.String())
	}
	o := operands{dst, left, right, count}
	switch t {
	case element.Bool:
		integers[uint8](onBool[op], o)
	case element.Int8:
		integers[int8](op, o)
	case element.Int16:
		integers[int16](op, o)
	case element.Int32:
		integers[int32](op, o)
	case element.Int64:
		integers[int64](op, o)
	case element.Uint8:
		integers[uint8](op, o)
	case element.Uint16:
		integers[uint16](op, o)
	case element.Uint32:
		integers[uint32](op, o)
	case element.Uint64:
		integers[uint64](op, o)
	case element.Float16:
		halves(op, o)
	case element.Float32:
		floats(op, o, nan32)
	case element.Float64:
		floats(op, o, nan64)
	case element.Complex64:
		complexes(op, o, nan32)
	case element.Complex128:
		complexes(op, o, nan64)
	}
}

var onBool = [element.OpCount]element.Op{
	element.Min: element.LogicalAnd, element.LogicalAnd: element.LogicalAnd, element.BitAnd: element.LogicalAnd,
	element.Max: element.LogicalOr, element.LogicalOr: element.LogicalOr, element.BitOr: element.LogicalOr,
	element.LogicalXor: element.LogicalXor, element.BitXor: element.LogicalXor,
}

type operands struct {
	dst, left, right unsafe.Pointer
	count            uintptr
}

// each is small enough to be inlined together with f, which leaves a plain loop.
// Linux lets 64-bit programs load and store at any alignment.
func each[T any](dst, left, right []T, f func(a, b T) T) {
	for i := range dst {
		dst[i] = f(left[i], right[i])
	}
}

func typed[T any](o operands) (dst, left, right []T) {
	return unsafe.Slice((*T)(o.dst), o.count), unsafe.Slice((*T)(o.left), o.count), unsafe.Slice((*T)(o.right), o.count)
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func truth[T integer](holds bool) T {
	if holds {
		return 1
	}
	return 0
}

func integers[T integer](op element.Op, o operands) {
	dst, left, right := typed[T](o)
	switch op {
	case element.Sum:
		each(dst, left, right, func(a, b T) T { return a + b })
	case element.Prod:
		each(dst, left, right, func(a, b T) T { return a * b })
	case element.Min:
		each(dst, left, right, func(a, b T) T { return min(a, b) })
	case element.Max:
		each(dst, left, right, func(a, b T) T { return max(a, b) })
	case element.LogicalAnd:
		each(dst, left, right, func(a, b T) T { return truth[T](a != 0) & truth[T](b != 0) })
	case element.LogicalOr:
		each(dst, left, right, func(a, b T) T { return truth[T](a|b != 0) })
	case element.LogicalXor:
		each(dst, left, right, func(a, b T) T { return truth[T](a != 0) ^ truth[T](b != 0) })
	case element.BitAnd:
		each(dst, left, right, func(a, b T) T { return a & b })
	case element.BitOr:
		each(dst, left, right, func(a, b T) T { return a | b })
	case element.BitXor:
		each(dst, left, right, func(a, b T) T { return a ^ b })
	}
}

type float interface{ float32 | float64 }

func canonical[T float](x, nan T) T {
	if x != x {
		return nan
	}
	return x
}

func floats[T float](op element.Op, o operands, nan T) {
	dst, left, right := typed[T](o)
	switch op {
	case element.Sum:
		each(dst, left, right, func(a, b T) T { return canonical(a+b, nan) })
	case element.Prod:
		each(dst, left, right, func(a, b T) T { return canonical(a*b, nan) })
	case element.Min:
		each(dst, left, right, func(a, b T) T { return canonical(min(a, b), nan) })
	case element.Max:
		each(dst, left, right, func(a, b T) T { return canonical(max(a, b), nan) })
	}
}

func complexes[T float](op element.Op, o operands, nan T) {
	if op == element.Sum {
		o.count *= 2
		floats(op, o, nan)
		return
	}
	type number struct{ re, im T }
	dst, left, right := typed[number](o)
	each(dst, left, right, func(a, b number) number {
		// The conversions round each product, which forbids a fused multiply-add.
		re := T(a.re*b.re) - T(a.im*b.im)
		im := T(a.re*b.im) + T(a.im*b.re)
		return number{canonical(re, nan), canonical(im, nan)}
	})
}

func halves(op element.Op, o operands) {
	dst, left, right := typed[half](o)
	switch op {
	case element.Sum:
		each(dst, left, right, func(a, b half) half { return narrow(a.widen() + b.widen()) })
	case element.Prod:
		each(dst, left, right, func(a, b half) half { return narrow(a.widen() * b.widen()) })
	case element.Min:
		each(dst, left, right, func(a, b half) half { return narrow(min(a.widen(), b.widen())) })
	case element.Max:
		each(dst, left, right, func(a, b half) half { return narrow(max(a.widen(), b.widen())) })
	}
}
