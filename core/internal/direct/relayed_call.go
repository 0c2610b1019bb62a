package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
)

// Shortcut is how the direct entry reaches a link over a wire, where its provider allows that.
type Shortcut struct {
	latch   uintptr // *Latch, or 0 if there is no shortcut
	channel uintptr // for Relay; it is kept alive while latch is set
}

// Relay is package relay's part in the direct entry. Both functions are nosplit, and need the latch.
var Relay struct {
	// Start begins a window and reports true, or changes nothing. A send is then complete.
	Start func(channel uintptr, w *Window, op Op) bool
	// Receive takes one message for any queued receive on the channel's wire.
	Receive func(channel uintptr) Progress
}

// Open lets the direct entry in. Its caller holds the latch.
func (s *Shortcut) Open(latch *Latch, channel uintptr) {
	s.channel = channel
	atomic.StoreUintptr(&s.latch, uintptr(unsafe.Pointer(latch)))
}

// Shut keeps the direct entry out. Its caller holds the latch.
func (s *Shortcut) Shut() { atomic.StoreUintptr(&s.latch, 0) }

// relayedPolls makes some tens of microseconds.
const relayedPolls = 100

// leaveRelayed is the rest of WindowCall for a window that the thread does not own.
//
//go:nosplit
//go:noinline
func (t *Thread) leaveRelayed(h Handle, op Op, w *Window) Outcome {
	outcome := w.relayedCall(t, h, op)
	t.Waiting.Stop()
	return t.leave(outcome)
}

//go:nosplit
func (w *Window) relayedCall(t *Thread, h Handle, op Op) Outcome {
	for link, polls := w.Link, 0; link != nil; polls++ {
		address := atomic.LoadUintptr(&link.Shortcut.latch)
		latch := (*Latch)(offheap.At(address))
		if latch == nil || !latch.TryEnter() {
			return Declined
		}
		outcome := Declined
		if atomic.LoadUintptr(&link.Shortcut.latch) == address && w.is(h) && w.Link == link && !link.diverted() {
			outcome = w.relayedStep(op)
		}
		if latch.Leave(); outcome != NotYet {
			return outcome
		}
		if polls == relayedPolls || link.Crowded {
			break
		}
		if Timed() {
			t.Waiting.Start()
		}
	}
	return Declined
}

//go:nosplit
func (w *Window) relayedStep(op Op) Outcome {
	channel := w.Link.Shortcut.channel
	switch {
	case op == Wait && w.Pending():
		if !w.Complete && (!w.Receives || Relay.Receive(channel) == NeedsRuntime) {
			return Declined
		}
		if !w.Complete {
			return NotYet
		}
		if !w.Succeeded() {
			return Declined
		}
		w.Collect(Idle)
	case op == Post && w.Phase == Expecting:
		w.Phase = Posted
	case op == Init && w.Phase <= Tested || op == Post && w.Phase != Posted:
		if !Relay.Start(channel, w, op) {
			return Declined
		}
	default:
		return Declined
	}
	return Done
}
