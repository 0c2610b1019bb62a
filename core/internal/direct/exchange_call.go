package direct

import (
	"unsafe"

	"pmr/core/internal/fault"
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
	First, Receives, End uintptr
	Started              bool
}

const memberBytes = unsafe.Sizeof(Member{})

// ExchangeCall is the direct entry for an exchange: Post, Test, Wait or Run.
//
//go:nosplit
func ExchangeCall(t *Thread, h Handle, op Op, _ uintptr) Outcome {
	t.cross()
	e := (*Exchange)(h.find(ExchangeKind))
	if e == nil || e.bars(t)|e.differs(h) != 0 {
		return t.leave(Declined)
	}
	if op == Run && e.swift(t) {
		if e.sendSwiftly(t) {
			return t.leave(e.receiveSwiftly(t, fragmentBytes))
		}
		return t.leave(e.finish(t, op))
	}
	starts := op == Post || op == Run
	if !e.ready(t, starts) {
		return t.leave(Declined)
	}
	if starts {
		if e.startFrom(t, e.First); op == Post {
			return t.leave(Done)
		}
	}
	return t.leave(e.finish(t, op))
}

//go:nosplit
func member(at uintptr) *Member { return (*Member)(offheap.At(at)) }

//go:nosplit
func (e *Exchange) ready(t *Thread, starts bool) bool {
	for at := e.First; at != e.End; at += memberBytes {
		w := member(at).Window
		if link := w.Link; link == nil || link.bars(t)|w.differs(member(at).Handle) != 0 || starts && w.Phase == Posted {
			return false
		}
	}
	return starts || e.Started
}

// startFrom posts the windows from one on. Those before it have been moved swiftly.
//
//go:nosplit
func (e *Exchange) startFrom(t *Thread, first uintptr) {
	for at := e.First; at != first; at += memberBytes {
		w := member(at).Window
		w.Phase, w.Complete, w.Fault, w.Moved = Posted, true, fault.None, w.Bytes
	}
	for at := first; at != e.End; at += memberBytes {
		if w := member(at).Window; w.Receives {
			t.postReceive(w)
		} else {
			w.Post(w.Bytes)
		}
	}
	e.Started = true
}

// finish collects the windows only once all are complete.
//
//go:nosplit
func (e *Exchange) finish(t *Thread, op Op) Outcome {
	unfinished := Declined
	if op == Run {
		unfinished = Started
	}
	for at := e.First; at != e.Receives; at += memberBytes {
		w := member(at).Window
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
