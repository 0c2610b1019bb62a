// Package layout checks strided arrays, and packs and unpacks their elements in index order.
package layout

import (
	"cmp"
	"math/bits"
	"slices"

	"pmr/core/internal/element"
	"pmr/core/internal/fault"
)

// maxAxes limits the axes that are left once those of one element are dropped and adjoining ones
// merged. It is a power of two, so that masking an index spares the bounds check.
const maxAxes = 32

// addressSpace is the most that Linux gives a process. Lengths below it can be added without overflow.
const addressSpace = 1 << 56

// multiply also reports whether the product fits into the address space.
func multiply(a, b uintptr) (product uintptr, fits bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return uintptr(low), high == 0 && low < addressSpace
}

// Array describes a user's array, as pmr_array does.
type Array struct {
	Address      uintptr
	Element      element.Type
	ElementBytes uintptr // 0 takes the type's own
	ElementID    uint32  // tells untyped elements of one size apart
	Swapped      bool    // the byte order is not this machine's
	Shape        []int64
	Strides      []int64 // nil for a contiguous array
}

type axis struct {
	extent uintptr
	stride int64
}

// Layout is a checked array, reduced to equal runs of adjoining bytes. It holds no pointers.
type Layout struct {
	Address      uintptr
	Bytes        uintptr // of all elements
	ElementBytes uintptr
	Element      element.Type
	Opaque       uint64 // as in element.Identity

	swapBytes uintptr // the size of the words to reverse, or 0
	runBytes  uintptr
	axisCount uintptr
	axes      [maxAxes]axis // fastest first
}

// Set checks an array and sets l to it.
func (l *Layout) Set(a *Array) error {
	size := a.Element.Size()
	switch {
	case size == 0:
		return fault.New(fault.Argument, "unknown element %v; pass a pmr_type", a.Element)
	case a.Element == element.Bytes:
		size = max(a.ElementBytes, 1)
	case a.ElementBytes != 0 && a.ElementBytes != size:
		return fault.New(fault.Argument, "an element of %v has %d bytes, not %d", a.Element, size, a.ElementBytes)
	}
	l.Address, l.Element, l.ElementBytes = a.Address, a.Element, size
	l.Opaque = element.Identify(a.Element, size, a.ElementID).Opaque
	l.swapBytes, l.runBytes, l.axisCount = 0, size, 0
	if a.Swapped && size > 1 {
		if a.Element == element.Bytes {
			return fault.New(fault.Type, "untyped elements have no byte order to change; convert the array first")
		}
		l.swapBytes = a.Element.WordSize()
	}
	if err := l.measure(a.Shape); err != nil {
		return err
	}
	if l.Bytes != 0 && l.Address == 0 {
		return fault.New(fault.Argument, "the buffer is NULL, but should hold %d bytes", l.Bytes)
	}
	if a.Strides == nil || l.Bytes == 0 {
		l.runBytes = l.Bytes
		return nil
	}
	return l.mergeAxes(a.Shape, a.Strides)
}

func (l *Layout) measure(shape []int64) error {
	if i := slices.IndexFunc(shape, func(extent int64) bool { return extent < 0 }); i >= 0 {
		return fault.New(fault.Argument, "the number of elements is %d, which is negative", shape[i])
	}
	if slices.Contains(shape, 0) {
		l.Bytes = 0
		return nil
	}
	total := l.ElementBytes
	for _, extent := range shape {
		var fits bool
		if total, fits = multiply(total, uintptr(extent)); !fits {
			return fault.New(fault.Argument, "the array is larger than the address space; check its shape")
		}
	}
	l.Bytes = total
	return nil
}

func (l *Layout) mergeAxes(shape, strides []int64) error {
	for i := len(shape) - 1; i >= 0; i-- {
		extent, stride := uintptr(shape[i]), strides[i]
		last := &l.axes[(l.axisCount-1)%maxAxes]
		switch _, fits := multiply(magnitude(stride), extent-1); {
		case extent == 1:
		case !fits:
			return fault.New(fault.Argument, "the array reaches past the address space, with a stride of %d bytes; check its strides", stride)
		case l.axisCount == 0 && stride == int64(l.runBytes):
			l.runBytes *= extent
		case l.axisCount > 0 && stride == last.stride*int64(last.extent):
			last.extent *= extent
		case l.axisCount == maxAxes:
			return fault.New(fault.Argument, "the array has more than %d strided dimensions; copy it first", maxAxes)
		default:
			l.axes[l.axisCount] = axis{extent, stride}
			l.axisCount++
		}
	}
	return nil
}

// Plain reports whether the memory already is the packed form.
//
//go:nosplit
func (l *Layout) Plain() bool { return l.axisCount|l.swapBytes == 0 }

// Identity returns what a message says of the array's elements.
//
//go:nosplit
func (l *Layout) Identity() element.Identity {
	return element.Identity{Opaque: l.Opaque, Type: l.Element}
}

// MakePlain moves the array to its packed form at another address.
func (l *Layout) MakePlain(address uintptr) {
	l.Address, l.runBytes, l.axisCount, l.swapBytes = address, l.Bytes, 0, 0
}

// CheckWritable refuses an array whose elements may share memory, as a broadcast one's do.
func (l *Layout) CheckWritable() error {
	sorted := l.axes
	axes := sorted[:l.axisCount]
	slices.SortFunc(axes, func(a, b axis) int { return cmp.Compare(magnitude(a.stride), magnitude(b.stride)) })
	span := l.runBytes
	for _, a := range axes {
		if magnitude(a.stride) < span {
			return fault.New(fault.Argument, "the destination's elements overlap (a stride of %d bytes); use a copy", a.stride)
		}
		span += magnitude(a.stride) * (a.extent - 1)
	}
	return nil
}

func magnitude(stride int64) uintptr { return uintptr(max(stride, -stride)) }

// Extent returns the lowest address of the array, and the one past its highest.
func (l *Layout) Extent() (low, high uintptr) {
	low, high = l.Address, l.Address+l.runBytes
	for _, a := range l.axes[:l.axisCount] {
		if reach := magnitude(a.stride) * (a.extent - 1); a.stride < 0 {
			low -= reach
		} else {
			high += reach
		}
	}
	return low, high
}

// Touches reports whether the array's extent meets the addresses from low up to high.
func (l *Layout) Touches(low, high uintptr) bool {
	first, end := l.Extent()
	return max(first, low) < min(end, high)
}

// SamePlaces reports whether both arrays have each element at the same address.
func (l *Layout) SamePlaces(other *Layout) bool {
	return l.Address == other.Address && l.runBytes == other.runBytes &&
		slices.Equal(l.axes[:l.axisCount], other.axes[:other.axisCount])
}
