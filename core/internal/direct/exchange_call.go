package direct

import (
	"unsafe"

	"pmr/core/internal/offheap"
)

// Member is a window of an exchange, with the handle that says whether it still exists.
type Member struct {
	Handle Handle
	Window *Window
}

// Exchange is a list of adjoining Members, the sends first: the receives are queued while those travel.
type Exchange struct {
	Record
	Ownership
	First, End uintptr
	Started    bool
}

const memberBytes = unsafe.Sizeof(Member{})

// ExchangeCall is the direct entry for an exchange: Post, Test, Wait or Run.
//
//go:nosplit
func ExchangeCall(t *Thread, h Handle, op Op, _ uintptr) Outcome {
	t.cross()
	outcome := Declined
	starts := op == Post || op == Run
	if e := (*Exchange)(h.find(ExchangeKind)); e != nil && e.ownedBy(t) && e.is(h) && e.ready(t, starts) {
		if outcome = Done; starts {
			for at := e.First; at != e.End; at += memberBytes {
				t.post(member(at).Window)
			}
			e.Started = true
		}
		if op != Post {
			outcome = e.finish(t, op)
		}
	}
	return t.leave(outcome)
}

//go:nosplit
func member(at uintptr) *Member { return (*Member)(offheap.At(at)) }

//go:nosplit
func (e *Exchange) ready(t *Thread, starts bool) bool {
	for at := e.First; at != e.End; at += memberBytes {
		w := member(at).Window
		if link := w.Link; link == nil || !link.ownedBy(t) || link.diverted() || !w.is(member(at).Handle) || starts && w.Phase == Posted {
			return false
		}
	}
	return starts || e.Started
}

// finish collects the windows only once all are complete.
//
//go:nosplit
func (e *Exchange) finish(t *Thread, op Op) Outcome {
	unfinished := Declined
	if op == Run {
		unfinished = Started
	}
	for at := e.First; at != e.End; at += memberBytes {
		w := member(at).Window
		if w.Receives {
			break
		}
		if w.Pending() && !w.Complete {
			return unfinished
		}
		if op != Test {
			w.Link.Ring.Anticipate(w.Bytes)
		}
	}
	for at := e.First; at != e.End; at += memberBytes {
		switch w := member(at).Window; {
		case !w.Pending() || w.Succeeded():
		case op == Test:
			if outcome := w.test(); outcome != Done {
				return outcome
			}
		case !w.await(t):
			return unfinished
		}
	}
	for at := e.First; at != e.End; at += memberBytes {
		if w := member(at).Window; w.Pending() {
			w.Collect(Idle)
		}
	}
	e.Started = op == Test
	return Done
}
