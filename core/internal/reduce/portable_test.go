package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pmr/core/internal/element"
)

// unbounded applies op to integers of unlimited size.
func unbounded(op element.Op, a, b *big.Int) *big.Int {
	bit := map[bool]*big.Int{false: big.NewInt(0), true: big.NewInt(1)}
	ordered := []*big.Int{a, b}
	slices.SortFunc(ordered, (*big.Int).Cmp)
	return [element.OpCount]*big.Int{
		element.Sum:        new(big.Int).Add(a, b),
		element.Prod:       new(big.Int).Mul(a, b),
		element.Min:        ordered[0],
		element.Max:        ordered[1],
		element.LogicalAnd: bit[a.Sign() != 0 && b.Sign() != 0],
		element.LogicalOr:  bit[a.Sign() != 0 || b.Sign() != 0],
		element.LogicalXor: bit[(a.Sign() == 0) != (b.Sign() == 0)],
		element.BitAnd:     new(big.Int).And(a, b),
		element.BitOr:      new(big.Int).Or(a, b),
		element.BitXor:     new(big.Int).Xor(a, b),
	}[op]
}

func TestIntegersAndBoolsMatchUnboundedArithmetic(t *testing.T) {
	for _, p := range pairs() {
		if p.t > element.Uint64 {
			continue
		}
		size := p.t.Size()
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
		value := func(word uint64) *big.Int {
			v := new(big.Int).SetUint64(word)
			switch {
			case p.t == element.Bool:
				v.SetInt64(int64(v.Sign()))
			case p.t <= element.Int64 && v.Bit(int(8*size-1)) == 1:
				v.Sub(v, modulus)
			}
			return v
		}
		var left, right, want []byte
		for _, a := range specialWords(p.t) {
			for _, b := range specialWords(p.t) {
				wrapped := new(big.Int).Mod(unbounded(p.op, value(a), value(b)), modulus)
				left, right, want = appendWord(left, size, a), appendWord(right, size, b), appendWord(want, size, wrapped.Uint64())
			}
		}
		p.check(t, left, right, want)
	}
}

func TestFloatsGiveKnownBits(t *testing.T) {
	// Each value as float16, float32 and float64.
	type value [3]uint64
	minus := func(v value) value { return value{v[0] | 1<<15, v[1] | 1<<31, v[2] | 1<<63} }
	var (
		zero       = value{}
		least      = value{1, 1, 1}
		twiceLeast = value{2, 2, 2}
		oneHalf    = value{0x3800, 0x3f00_0000, 0x3fe0 << 48}
		one        = value{0x3c00, 0x3f80_0000, 0x3ff0 << 48}
		two        = value{0x4000, 0x4000_0000, 0x4000 << 48}
		three      = value{0x4200, 0x4040_0000, 0x4008 << 48}
		six        = value{0x4600, 0x40c0_0000, 0x4018 << 48}
		greatest   = value{0x7bff, 0x7f7f_ffff, 0x7ff0<<48 - 1}
		infinity   = value{0x7c00, 0x7f80_0000, 0x7ff0 << 48}
		nan        = value{0x7e00, 0x7fc0_0000, 0x7ff8 << 48}
		signalling = value{0x7c01, 0x7f80_0001, 0x7ff0<<48 | 1}
		payload    = value{0xfe55, 0xffc0_0055, 0xfff8<<48 | 0x55}
	)
	for _, c := range []struct {
		a, b    value
		results [4]value // sum, prod, min, max
	}{
		{one, two, [4]value{three, two, one, two}},
		{minus(two), three, [4]value{one, minus(six), minus(two), three}},
		{zero, minus(zero), [4]value{zero, minus(zero), minus(zero), zero}},
		{minus(zero), minus(zero), [4]value{minus(zero), zero, minus(zero), minus(zero)}},
		{least, least, [4]value{twiceLeast, zero, least, least}},
		{least, oneHalf, [4]value{oneHalf, zero, least, oneHalf}},
		{value{3, 3, 3}, oneHalf, [4]value{oneHalf, twiceLeast, {3, 3, 3}, oneHalf}},
		{greatest, greatest, [4]value{infinity, infinity, greatest, greatest}},
		{infinity, minus(infinity), [4]value{nan, minus(infinity), minus(infinity), infinity}},
		{infinity, zero, [4]value{infinity, nan, zero, infinity}},
		{one, signalling, [4]value{nan, nan, nan, nan}},
		{minus(infinity), payload, [4]value{nan, nan, nan, nan}},
		{infinity, payload, [4]value{nan, nan, nan, nan}},
		{signalling, payload, [4]value{nan, nan, nan, nan}},
	} {
		for i, kind := range []element.Type{element.Float16, element.Float32, element.Float64} {
			word := func(v value) []byte { return appendWord(nil, kind.Size(), v[i]) }
			for op, want := range c.results {
				p := pair{kind, element.Op(op)}
				p.check(t, word(c.a), word(c.b), word(want))
				p.check(t, word(c.b), word(c.a), word(want))
			}
		}
	}
}

func checkComplex[T float](t *testing.T, kind element.Type, epsilon, nan T) {
	infinity := T(math.Inf(1))
	sum, prod := pair{kind, element.Sum}, pair{kind, element.Prod}
	sum.check(t, bytesOf[T](1, 2, infinity, 1), bytesOf[T](3, -5, -infinity, 1), bytesOf[T](4, -3, nan, 2))
	prod.check(t, bytesOf[T](1, 2, infinity, 0), bytesOf[T](3, 4, 1, 0), bytesOf[T](-5, 10, infinity, nan))

	// x*x is inexact, so fusing or a wider type would leave epsilon squared.
	x, rounded := 1+epsilon, 1+2*epsilon
	prod.check(t, bytesOf(x, rounded, rounded, x), bytesOf(x, 1, 1, x), bytesOf(0, x+T(rounded*x), 0, T(rounded*x)+x))
	prod.check(t, bytesOf(x, -rounded, -rounded, x), bytesOf(1, x, x, 1), bytesOf(x+T(rounded*x), 0, -T(rounded*x)-x, 0))
}

func TestComplexArithmeticRoundsEveryStep(t *testing.T) {
	checkComplex(t, element.Complex64, 0x1p-15, nan32)
	checkComplex(t, element.Complex128, 0x1p-30, nan64)
}

// Sums and products of two float16 numbers are exact in float64, so the expected result is
// the nearest entry of a table of all values.
func TestFloat16IsCorrectlyRounded(t *testing.T) {
	// The entry at infinity's bits is 2^16, which is where rounding overflows to.
	magnitudes := make([]float64, 0x7c01)
	for bits := range magnitudes {
		magnitudes[bits] = math.Ldexp(float64(bits), -24)
		if exponent := bits / 1024; exponent > 0 {
			magnitudes[bits] = math.Ldexp(1+float64(bits%1024)/1024, exponent-15)
		}
	}
	value := func(bits uint16) float64 { return math.Copysign(magnitudes[bits&0x7fff], float64(int16(bits))) }
	nearest := func(x float64) uint16 {
		magnitude := min(math.Abs(x), 0x1p16)
		i, exact := slices.BinarySearch(magnitudes, magnitude)
		if !exact {
			if middle := (magnitudes[i-1] + magnitudes[i]) / 2; magnitude < middle || magnitude == middle && i%2 == 1 {
				i--
			}
		}
		return uint16(i) | uint16(math.Float64bits(x)>>48)&0x8000
	}

	random := rand.New(rand.NewPCG(5, 6))
	var left, right []uint16
	for magnitude := range uint16(0x7c00) {
		for _, a := range []uint16{magnitude, magnitude | 0x8000} {
			// 0, the least, 0.5, 1, 1.5 and 16 produce every kind of tie.
			for _, b := range []uint16{0, 1, 0x3800, 0x3c00, 0x3e00, 0x4c00, random16(random), random16(random)} {
				left, right = append(left, a), append(right, b)
			}
		}
	}
	for op, exact := range map[element.Op]func(a, b float64) float64{
		element.Sum:  func(a, b float64) float64 { return a + b },
		element.Prod: func(a, b float64) float64 { return a * b },
		element.Min:  math.Min,
		element.Max:  math.Max,
	} {
		want := make([]uint16, len(left))
		for i := range want {
			want[i] = nearest(exact(value(left[i]), value(right[i])))
		}
		pair{element.Float16, op}.check(t, bytesOf(left...), bytesOf(right...), bytesOf(want...))
	}
}

// random16 returns the bits of a finite float16.
func random16(random *rand.Rand) uint16 {
	return uint16(random.IntN(0x7c00) | random.IntN(2)<<15)
}

func TestPortablePanicsOnAnOperationThatTheTypeLacks(t *testing.T) {
	defer func() {
		if got, want := recover(), "reduce: float64 has no band"; got != want {
			t.Errorf("the panic is %v, want %q", got, want)
		}
	}()
	Portable(element.Float64, element.BitAnd, nil, nil, nil, 0)
}
