package layout

import (
	"slices"
	"unsafe"

	"pmr/core/internal/offheap"
)

// shift copies a stack of slabs to another place in their array, and its twin of the same shape in the
// same pass. The end of a row shares its cache line with the start of the next, so of two opposite
// faces the second is then nearly free.
type shift struct {
	array  uintptr // an index into the table of addresses
	offset uintptr // of the first element from the array's
	ends
	slab
	stack axis
}

// ends are counted from a shift's first element. Without a twin, twinTo is 0.
type ends struct{ to, twinFrom, twinTo uintptr }

const shiftBytes = unsafe.Sizeof(shift{})

// Shifts lists copies within arrays, which they name by number as Boxes do.
type Shifts struct {
	list  []shift
	bytes uintptr
	// lone is how many at the end of the list belong to a part that has no twin.
	lone     int
	loneAxes []axis
}

// Add appends a part, which is not empty, of the array at origin. It is to be copied by a distance, to
// where no part lies. Opposite faces should follow each other.
func (s *Shifts) Add(part *Layout, array int, origin, distance uintptr) {
	s.bytes += part.Bytes
	axes := slices.Clone(part.axes[:part.axisCount])
	for len(axes) < 3 {
		axes = append(axes, axis{extent: 1})
	}
	next := shift{
		array: uintptr(array), offset: part.Address - origin, ends: ends{to: distance},
		slab: slab{runBytes: part.runBytes, axes: [2]axis(axes)}, stack: axes[2],
	}
	before := len(s.list)
	if lone := s.list[before-s.lone:]; len(lone) > 0 && lone[0].mayPairWith(&next) && slices.Equal(axes, s.loneAxes) {
		from := next.offset - lone[0].offset
		for i := range lone {
			lone[i].twinFrom, lone[i].twinTo = from, from+distance
		}
	} else {
		s.repeat(next, axes[3:])
	}
	s.lone, s.loneAxes = len(s.list)-before, axes
}

func (s *shift) mayPairWith(other *shift) bool {
	return s.array == other.array && s.runBytes == other.runBytes && s.runBytes <= longestLooped
}

func (s *Shifts) repeat(next shift, axes []axis) {
	if len(axes) == 0 {
		s.list = append(s.list, next)
		return
	}
	slowest := axes[len(axes)-1]
	for range slowest.extent {
		s.repeat(next, axes[:len(axes)-1])
		next.offset += uintptr(slowest.stride)
	}
}

// Bytes returns the size of all the parts' elements.
func (s *Shifts) Bytes() uintptr { return s.bytes }

// Footprint returns the memory that a Shifter needs for the list.
func (s *Shifts) Footprint() uintptr { return uintptr(len(s.list)) * shiftBytes }

// Shifter makes the copies of a list. The direct entry may use it, and the zero value copies nothing.
type Shifter struct {
	Bytes               uintptr
	first, end, origins uintptr
}

// Shifter keeps the list at home, and looks the arrays up in the table at origins. Neither lies in Go's memory.
func (s *Shifts) Shifter(home, origins uintptr) Shifter {
	copy(unsafe.Slice((*shift)(offheap.At(home)), len(s.list)), s.list)
	return Shifter{s.bytes, home, home + s.Footprint(), origins}
}

// Run makes all the copies.
//
//go:nosplit
func (r *Shifter) Run() {
	for at := r.first; at != r.end; at += shiftBytes {
		s := (*shift)(offheap.At(at))
		from := originOf(r.origins, s.array) + s.offset
		if hasLoops && s.twinTo != 0 {
			copyTwins(s, from)
			continue
		}
		if s.copyStack(from+s.to, from); s.twinTo != 0 {
			s.copyStack(from+s.twinTo, from+s.twinFrom)
		}
	}
}

//go:nosplit
func (s *shift) copyStack(to, from uintptr) {
	row, plane, next := uintptr(s.axes[0].stride), uintptr(s.axes[1].stride), uintptr(s.stack.stride)
	for slabs := s.stack.extent; slabs > 0; slabs, to, from = slabs-1, to+next, from+next {
		if hasLoops && s.runBytes <= longestLooped {
			copySlab(&s.slab, to, row, plane, from, row, plane)
		} else {
			s.copyRuns(to, row, plane, from, row, plane)
		}
	}
}
