package reduce

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"pmr/core/internal/element"
)

type applier func(dst, left, right unsafe.Pointer, count uintptr)

type pair struct {
	t  element.Type
	op element.Op
}

func (p pair) String() string { return p.t.String() + "/" + p.op.String() }

func (p pair) portable(dst, left, right unsafe.Pointer, count uintptr) {
	Portable(p.t, p.op, dst, left, right, count)
}

// versions returns the implementations that this processor can run.
func (p pair) versions() map[string]applier {
	all := map[string]applier{"portable": p.portable}
	if k := Vector(p.t, p.op); k != 0 {
		all["vector"] = k.Apply
	}
	return all
}

func (p pair) run(f applier, left, right []byte) []byte {
	dst := make([]byte, len(left))
	f(start(dst), start(left), start(right), uintptr(len(left))/p.t.Size())
	return dst
}

// check compares what every version makes of left and right with want.
func (p pair) check(t *testing.T, left, right, want []byte) {
	t.Helper()
	size := int(p.t.Size())
	for name, f := range p.versions() {
		got := p.run(f, left, right)
		for i := range got {
			if got[i] != want[i] {
				at := func(b []byte) []byte { return b[i-i%size:][:size] }
				t.Fatalf("%s %v of bytes %x and %x is %x, want %x", name, p, at(left), at(right), at(got), at(want))
			}
		}
	}
}

func pairs() (all []pair) {
	for t := range element.TypeCount {
		for op := range element.OpCount {
			if t.Has(op) {
				all = append(all, pair{t, op})
			}
		}
	}
	return all
}

func start(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func bytesOf[T any](values ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0]))
}

func appendWord(b []byte, size uintptr, word uint64) []byte {
	switch size {
	case 1:
		return append(b, byte(word))
	case 2:
		return binary.NativeEndian.AppendUint16(b, uint16(word))
	case 4:
		return binary.NativeEndian.AppendUint32(b, uint32(word))
	}
	return binary.NativeEndian.AppendUint64(b, word)
}

// specialWords returns the bits of the values where kernels go wrong.
func specialWords(t element.Type) []uint64 {
	bits := 8 * t.WordSize()
	sign := uint64(1) << (bits - 1)
	words := []uint64{0, 1, 2, 3, sign - 1, sign - 2, 1 << (bits / 2), 1<<(bits/2) - 1}
	if t >= element.Float16 {
		normal := map[uintptr]uint64{16: 1 << 10, 32: 1 << 23, 64: 1 << 52}[bits]
		infinity := sign - normal
		one := infinity >> 1 & infinity
		quiet := infinity | normal>>1
		words = append(words, normal-1, normal, one-normal, one-1, one, one+1, one|normal>>1,
			infinity-1, infinity, infinity+1, quiet-1, quiet, quiet+5)
	}
	for _, word := range words {
		words = append(words, word|sign)
	}
	return words
}

// specialPairs returns operands with every combination of special words.
func specialPairs(t element.Type) (left, right []byte) {
	words := specialWords(t)
	var elements [][]byte
	for _, word := range words {
		first := appendWord(nil, t.WordSize(), word)
		if t.WordSize() == t.Size() {
			elements = append(elements, first)
			continue
		}
		for i := 0; i < len(words); i += 2 {
			elements = append(elements, appendWord(first[:len(first):len(first)], t.WordSize(), words[i]))
		}
	}
	for _, a := range elements {
		for _, b := range elements {
			left, right = append(left, a...), append(right, b...)
		}
	}
	return left, right
}

// mixture returns elements made of special words, random bits and ordinary numbers.
func mixture(random *rand.Rand, t element.Type, count int) (b []byte) {
	special := specialWords(t)
	for len(b) < count*int(t.Size()) {
		word := random.Uint64()
		switch kind := random.IntN(3); {
		case kind == 0:
			word = special[random.IntN(len(special))]
		case kind == 1 && t.WordSize() == 4:
			word = uint64(math.Float32bits(float32(random.NormFloat64())))
		case kind == 1 && t.WordSize() == 8:
			word = math.Float64bits(random.NormFloat64())
		}
		b = appendWord(b, t.WordSize(), word)
	}
	return b
}
