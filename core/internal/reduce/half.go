package reduce

import "math"

// half is an IEEE 754 binary16 number: a sign, 5 bits of exponent and 10 of fraction.
type half uint16

const (
	halfSign     = 0x8000
	halfInfinity = 0x7c00
	halfNaN      = 0x7e00
	halfNormal   = 0x0400 // the least normal number, 2^-14

	extraFraction = 23 - 10          // bits that float32 has more
	extraBias     = (127 - 15) << 23 // the difference of the exponents' biases, in place
)

// widen is exact.
func (h half) widen() float32 {
	magnitude := uint32(h &^ halfSign)
	var bits uint32
	switch {
	case magnitude >= halfInfinity:
		bits = magnitude<<extraFraction | 0xff<<23
	case magnitude >= halfNormal:
		bits = magnitude<<extraFraction + extraBias
	default:
		bits = math.Float32bits(float32(magnitude) * 0x1p-24)
	}
	return math.Float32frombits(bits | uint32(h&halfSign)<<16)
}

// narrow rounds to nearest, ties to even.
func narrow(x float32) half {
	sign := half(math.Float32bits(x)>>16) & halfSign
	bits := math.Float32bits(x) &^ (1 << 31)
	switch magnitude := math.Float32frombits(bits); {
	case magnitude < 0x1p-14:
		return sign | half(math.RoundToEven(float64(magnitude)*0x1p24))
	case magnitude < 0x1p16:
		// A carry out of the fraction raises the exponent, up to infinity's.
		odd := bits >> extraFraction & 1
		return sign | half((bits-extraBias+1<<(extraFraction-1)-1+odd)>>extraFraction)
	case magnitude >= 0x1p16:
		return sign | halfInfinity
	}
	return halfNaN
}
