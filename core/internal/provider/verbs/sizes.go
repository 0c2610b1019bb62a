package verbs

import "math/bits"

const (
	minRing = 4 << 10
	maxRing = 256 << 10
	// A wire's ring gets this fraction of the locked memory that is left, so that windows and
	// hundreds of further wires still fit.
	ringsInLimit = 128
)

// sizes are the capacities of a wire. Each is a power of two.
type sizes struct {
	Ring  uint64 // bytes in each direction
	Slots int    // writes that the peer may send before it hears of more room
	Sends int    // requests under way
}

// sizesWithin returns the sizes that suit the bytes that may still be locked. The queues shrink
// with the ring, since they are locked memory too on most hardware.
func sizesWithin(lockable uint64) sizes {
	ring := min(max(lockable/ringsInLimit, minRing), maxRing)
	ring = 1 << (bits.Len64(ring) - 1)
	return sizes{Ring: ring, Slots: max(int(ring>>10), 16), Sends: max(int(ring>>12), 8)}
}

func (s sizes) valid() bool { return s.Ring <= maxRing && s == sizesWithin(s.Ring*ringsInLimit) }
