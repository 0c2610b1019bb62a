package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
	"pmr/core/internal/traffic"
)

// Thread is a calling thread's mark. The C front allocates it and never frees it.
type Thread struct {
	_       offheap.Marker
	epoch   uint64        // odd inside a direct call
	Sheet   traffic.Sheet // the ordinary entry sets it
	Waiting WaitClock
	calls   uint64 // through the ordinary entry

	// What the receives that were queued since the last wait will bring.
	expected ring.Watchlist
	waited   bool

	scratch uint32 // for drainStores
}

// cross marks the start or the end of a direct call.
//
//go:nosplit
func (t *Thread) cross() { offheap.Publish64(&t.epoch, t.epoch+1) }

//go:nosplit
func (t *Thread) leave(outcome Outcome) Outcome {
	t.cross()
	return outcome
}

// watch lists the frame that a receive expects, if it is the next on its link.
//
//go:nosplit
func (t *Thread) watch(w *Window) {
	if t.waited {
		t.waited = false
		t.expected.Clear()
	}
	if w.Link.receives.head == w {
		t.expected.Add(&w.Link.Ring, w.Bytes)
	}
}

// AwaitExit returns once the direct call that the thread may be in has ended. Such calls are short.
func (t *Thread) AwaitExit() {
	if epoch := atomic.LoadUint64(&t.epoch); epoch%2 == 1 {
		for atomic.LoadUint64(&t.epoch) == epoch {
			ring.Yield()
		}
	}
}

// Detour is a reason why calls on some state must take the ordinary entry.
type Detour uint32

// The reasons.
const (
	Stashed   Detour = 1 << iota // frames wait outside the ring
	Failed                       // a peer is gone, or the communicator is revoked
	Elaborate                    // a persistent allreduce has more than one plain segment in shared memory
	Knocked                      // a rank has opened a route that a mailbox lacks
	Bereaved                     // a rank of the communicator has died, which only its collectives mind
)

// Ownership says which one thread may use some state through the direct entry, with no lock.
// That thread marks itself with a plain store and then reads the owner; whoever takes the state
// away clears the owner, fences every thread of the process, and then reads the mark.
type Ownership struct {
	_       offheap.Marker
	owner   uintptr // *Thread
	detours uint32

	// Crowded says that ranks outnumber cores, so that a wait yields instead of spinning.
	Crowded bool
}

// Owner returns the owning thread, or nil.
func (o *Ownership) Owner() *Thread { return (*Thread)(offheap.At(atomic.LoadUintptr(&o.owner))) }

// SetOwner changes the owner. Its caller holds the lock of the ordinary entry.
func (o *Ownership) SetOwner(t *Thread) { atomic.StoreUintptr(&o.owner, uintptr(unsafe.Pointer(t))) }

// Divert adds a detour. It needs no lock.
func (o *Ownership) Divert(reason Detour) { atomic.OrUint32(&o.detours, uint32(reason)) }

// Restore removes a detour.
func (o *Ownership) Restore(reason Detour) { atomic.AndUint32(&o.detours, ^uint32(reason)) }

//go:nosplit
func (o *Ownership) ownedBy(t *Thread) bool {
	return atomic.LoadUintptr(&o.owner) == uintptr(unsafe.Pointer(t))
}

// bars is 0 if the thread owns the state and there is no detour. Such words are joined by |, since the compiler
// makes two jumps of each test that || joins.
//
//go:nosplit
func (o *Ownership) bars(t *Thread) uint64 {
	return uint64(atomic.LoadUintptr(&o.owner)^uintptr(unsafe.Pointer(t))) | uint64(atomic.LoadUint32(&o.detours))
}

//go:nosplit
func (o *Ownership) diverted() bool { return atomic.LoadUint32(&o.detours) != 0 }

//go:nosplit
func (o *Ownership) failed() bool { return atomic.LoadUint32(&o.detours)&uint32(Failed) != 0 }
