package direct

import (
	"sync/atomic"

	"pmr/core/internal/fault"
	"pmr/core/internal/ring"
)

// longMessage may fill the ring. Its wait must advance other links too, and leaves the direct entry.
const longMessage = ring.BulkBytes / 2

// WindowCall is the direct entry for a window. A halo makes a dozen of these calls, so its tests
// are spelled out: the compiler makes longer code of the same tests in helpers.
//
//go:nosplit
func WindowCall(t *Thread, h Handle, op Op, bytes uintptr) Outcome {
	t.cross()
	w := (*Window)(h.find(WindowKind))
	if w == nil {
		return t.leave(Declined)
	}
	if link := w.Link; link == nil || !link.ownedBy(t) || link.diverted() || !w.is(h) {
		return t.leaveRelayed(h, op, w)
	}
	switch {
	case op == Wait:
		if !w.Pending() || (!w.Complete || w.Fault != fault.None) && !w.await(t) {
			return t.leave(Declined)
		}
		w.Collect(Idle)
	case op == Init && w.Phase <= Tested:
		if w.Init(); w.Receives {
			t.watch(w)
		}
	case op == Post && w.Phase == Expecting:
		w.Phase = Posted
	case op == Post && w.Phase != Posted:
		if t.post(w); !w.Receives && w.Bytes <= ring.InlineBytes { // longer ones gain nothing here
			w.Link.Ring.Anticipate(w.Bytes)
		}
	case op == PostBytes && w.Phase != Posted && w.HasPrefix(bytes):
		w.Post(bytes)
	case op == Test && w.Pending():
		if outcome := w.test(); outcome != Done {
			return t.leave(outcome)
		}
		w.Collect(Tested)
	default:
		return t.leave(Declined)
	}
	return t.leave(Done)
}

//go:nosplit
func (t *Thread) post(w *Window) {
	switch {
	case !w.Receives:
		w.Post(w.Bytes)
		return
	case w.Phase != Expecting:
		w.Link.expect(w)
		t.watch(w)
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
	for polls := 0; !w.Complete; {
		if !w.Receives || link.Sending() || w.Length > longMessage {
			return false
		}
		frame := link.Ring.Peek()
		for frame == nil {
			if polls++; !t.linger(&link.Ownership, polls) {
				return false
			}
			t.expected.Fetch()
			if frame = link.Ring.Peek(); frame != nil {
				t.Waiting.Stop()
			}
		}
		if !link.takeWhole(frame) && link.Receive() == NeedsRuntime {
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
