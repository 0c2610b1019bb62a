// Package element names the element types and the operations that reduce them.
// The values are those of pmr.h.
package element

import "fmt"

// Type is the type of an array's elements.
type Type uint8

// The element types. Bytes is untyped and matches any other.
const (
	Bytes Type = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	Float32
	Float64
	Complex64
	Complex128
	TypeCount
)

var types = [TypeCount]struct {
	name string
	size uint8
}{
	{"bytes", 1}, {"bool", 1},
	{"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8},
	{"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
	{"float16", 2}, {"float32", 4}, {"float64", 8},
	{"complex64", 8}, {"complex128", 16},
}

// Size returns the bytes of one element, or 0 for an unknown type.
//
//go:nosplit
func (t Type) Size() uintptr {
	if t >= TypeCount {
		return 0
	}
	return uintptr(types[t].size)
}

// WordSize returns the bytes that a change of byte order reverses together.
func (t Type) WordSize() uintptr {
	if t == Complex64 || t == Complex128 {
		return t.Size() / 2
	}
	return t.Size()
}

func (t Type) String() string {
	if t >= TypeCount {
		return fmt.Sprintf("type %d", uint8(t))
	}
	return types[t].name
}

// Op is a built-in reduction.
type Op uint8

// The operations.
const (
	Sum Op = iota
	Prod
	Min
	Max
	LogicalAnd
	LogicalOr
	LogicalXor
	BitAnd
	BitOr
	BitXor
	OpCount
)

var opNames = [OpCount]string{"sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor"}

func (o Op) String() string {
	if o >= OpCount {
		return fmt.Sprintf("operation %d", uint8(o))
	}
	return opNames[o]
}

// Has reports whether elements of this type can be reduced by op.
func (t Type) Has(op Op) bool {
	switch {
	case op >= OpCount || t == Bytes || t >= TypeCount:
		return false
	case t == Bool:
		return op >= Min
	case t >= Complex64:
		return op <= Prod
	case t >= Float16:
		return op <= Max
	}
	return true
}

// Logical reports whether op gives 0 or 1, whatever its operands.
//
//go:nosplit
func (o Op) Logical() bool { return o >= LogicalAnd && o <= LogicalXor }
