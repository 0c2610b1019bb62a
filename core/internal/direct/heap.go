package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
	"pmr/core/internal/traffic"
)

// Heap is a symmetric heap or a region. Only Bury changes it, so it has no owner: any thread may use it,
// and whoever frees it first waits for every thread's direct call.
type Heap struct {
	Record
	Comm *Comm
	// Origin is the place of offset 0.
	Origin uintptr
	// Shares is a table with a Share for each rank.
	Shares, Ranks uintptr
	// Attended says that a wait has more to do than to look at its word: serve requests, or report a death.
	Attended bool
	// Polled says that requests advance only inside the program's calls, so none takes the direct entry.
	Polled bool

	grave Door // stands in for those of dead ranks
}

// Share is what one rank exposes.
type Share struct {
	_      offheap.Marker
	Mapped uintptr // its address in this process, or 0
	Bytes  uintptr
	Door   *Door        // nil unless the rank shares memory with this one, or is dead
	Home   uintptr      // its address in that rank
	Line   traffic.Line // if it is mapped
}

// Door is in memory that a host's ranks share, outside all that an access can reach.
type Door struct {
	_     offheap.Marker
	state uint32
}

// Closure is why a door is closed.
type Closure uint32

// The closures.
const (
	Withdrawn Closure = iota + 1
	WithdrawnRevoked
	Dead
)

// Share returns that of a rank that is in range.
//
//go:nosplit
func (h *Heap) Share(rank uintptr) *Share {
	return (*Share)(offheap.At(h.Shares + rank*unsafe.Sizeof(Share{})))
}

// Holds reports whether the bytes from an offset on lie in the share.
//
//go:nosplit
func (s *Share) Holds(offset, bytes uintptr) bool {
	return offset <= s.Bytes && bytes <= s.Bytes-offset
}

// locate returns the address of a rank's place if plain loads and stores may reach it, or else 0.
//
//go:nosplit
func (h *Heap) locate(rank int32, place, bytes uintptr) uintptr {
	if uintptr(uint32(rank)) >= h.Ranks {
		return 0
	}
	s, offset := h.Share(uintptr(uint32(rank))), place-h.Origin
	if s.Mapped == 0 || !s.Holds(offset, bytes) || s.Door.Closed() {
		return 0
	}
	return s.Mapped + offset
}

// Bury turns the accesses to a dead rank away. Its memory stays mapped, for those that have begun.
func (h *Heap) Bury(rank uintptr) {
	h.grave.Close(Dead)
	h.Attended = true
	atomic.StoreUintptr((*uintptr)(unsafe.Pointer(&h.Share(rank).Door)), uintptr(unsafe.Pointer(&h.grave)))
}

// Closed reports whether the rank's memory is out of reach.
//
//go:nosplit
func (d *Door) Closed() bool { return atomic.LoadUint32(&d.state) != 0 }

// Closure returns 0 while the door is open.
func (d *Door) Closure() Closure { return Closure(atomic.LoadUint32(&d.state)) }

// Close turns further accesses away.
func (d *Door) Close(why Closure) { atomic.StoreUint32(&d.state, uint32(why)) }
