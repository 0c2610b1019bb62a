package direct

import (
	"sync/atomic"

	"pmr/core/internal/fault"
	"pmr/core/internal/ring"
)

// longMessage may fill the ring. Its wait must advance other links too, and leaves the direct entry.
const longMessage = ring.BulkBytes / 2

// WindowCall is the direct entry for a window. A halo makes a dozen of these calls, so those that
// only change a phase end here, and the others' work lies in functions whose frames they are spared.
//
//go:nosplit
func WindowCall(t *Thread, h Handle, op Op, bytes uintptr) Outcome {
	t.cross()
	w := (*Window)(h.find(WindowKind))
	if w == nil {
		return t.leave(Declined)
	}
	link := w.Link
	if link == nil || link.bars(t)|w.differs(h) != 0 {
		return t.leaveRelayed(h, op, w)
	}
	switch phase := w.Phase; op {
	case Wait:
		if phase < Expecting {
			break
		}
		if !w.Complete {
			return t.leaveAwaiting(w)
		}
		if w.Fault == fault.None {
			w.Collect(Idle)
			return t.leave(Done)
		}
	case Post:
		if phase == Expecting {
			w.Phase = Posted
			return t.leave(Done)
		}
		if phase != Posted {
			return t.leavePosting(w)
		}
	case Init:
		if phase > Tested {
			break
		}
		if w.Receives {
			t.expect(w)
			return t.leave(Done)
		}
		w.Phase = Prepared
		return t.leave(Done)
	default:
		return t.leave(w.rareCall(op, bytes))
	}
	return t.leave(Declined)
}

//go:nosplit
func (t *Thread) leaveAwaiting(w *Window) Outcome {
	if !w.await(t) {
		return t.leave(Declined)
	}
	w.Collect(Idle)
	return t.leave(Done)
}

//go:nosplit
func (t *Thread) leavePosting(w *Window) Outcome {
	if w.Receives {
		t.postReceive(w)
	} else {
		w.Post(w.Bytes)
		w.Link.Ring.Anticipate(w.Bytes)
	}
	return t.leave(Done)
}

//go:nosplit
func (w *Window) rareCall(op Op, bytes uintptr) Outcome {
	if op == PostBytes && w.Phase != Posted && w.HasPrefix(bytes) {
		w.Post(bytes)
		return Done
	}
	if op != Test || !w.Pending() {
		return Declined
	}
	outcome := w.test()
	if outcome == Done {
		w.Collect(Tested)
	}
	return outcome
}

//go:nosplit
func (t *Thread) expect(w *Window) {
	w.Phase = Expecting
	w.Link.expect(w)
	t.watch(w)
}

//go:nosplit
func (t *Thread) postReceive(w *Window) {
	if w.Phase != Expecting {
		t.expect(w)
	}
	w.Phase = Posted
}

// HasPrefix reports whether a send can be cut to this many bytes.
//
//go:nosplit
func (w *Window) HasPrefix(bytes uintptr) bool {
	size := w.ElementBytes
	return !w.Receives && bytes <= w.Bytes && size != 0 && bytes%size == 0
}

// await spins briefly, and reports whether the window has completed without a fault.
//
//go:nosplit
func (w *Window) await(t *Thread) bool {
	link := w.Link
	if !t.waited {
		t.waited = true
		t.expected.Fetch()
	}
	for !w.Complete {
		if !w.Receives || link.Sending() || w.Length > longMessage {
			return false
		}
		frame := link.Ring.Peek()
		if frame == nil {
			if frame = t.awaitFrame(&link.Ring, &link.Ownership, &t.expected); frame == nil {
				return false
			}
		}
		if next := link.receives.head; next.fills(frame) && link.skip == 0 {
			link.receives.completeHead()
			link.showReceives()
			link.takeWhole(next, frame)
		} else if link.Receive() == NeedsRuntime {
			return false
		}
	}
	return w.Fault == fault.None
}

// test answers NotYet only while there is nothing to do but wait for the peer's own call.
//
//go:nosplit
func (w *Window) test() Outcome {
	link := w.Link
	if !w.Complete && (!w.Receives || link.Sending() || link.Receive() == NeedsRuntime) {
		return Declined
	}
	if w.Succeeded() {
		return Done
	}
	if w.Complete || link.Crowded || link.PeerCanHelp() || atomic.LoadUint32(&link.Ring.PeerStatus().Closed) != 0 {
		return Declined
	}
	return notYet()
}
