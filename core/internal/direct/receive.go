package direct

import (
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// uncachedFrom is the length of a message that would push itself out of the cache. Its buffer's
// old contents are then not worth loading just to be overwritten.
const uncachedFrom = 8 << 20

//go:nosplit
func (l *Link) expect(w *Window) {
	if w.begin(0); !w.Complete {
		l.receives.push(w)
		l.showReceives()
		l.Ring.PeerBell().Ring() // a sleeping sender can now ask for help
	}
}

// Expects reports whether a data frame could be absorbed.
//
//go:nosplit
func (l *Link) Expects() bool { return l.receives.head != nil || l.skip != 0 }

// Receive copies frames into queued receives, until either runs out or this link has had its turn.
// It stops at an announcement, which the caller must answer.
//
//go:nosplit
func (l *Link) Receive() Progress {
	progress := Stalled
	for budget := ring.BulkBytes / fragmentBytes; l.Expects() && budget > 0; budget-- {
		frame := l.Ring.Peek()
		if frame == nil {
			break
		}
		shape := frame.Shape
		if shape.Kind() != ring.Data {
			progress = NeedsRuntime
			break
		}
		l.Absorb(frame.Envelope(), l.Ring.Payload(frame))
		l.Ring.Release(shape.Bytes())
		if progress = Moved; shape.Bytes() > fragmentBytes {
			break
		}
	}
	if progress != Stalled {
		l.Ring.PeerBell().Ring() // the sender may be asleep for want of room
	}
	return progress
}

// Absorb gives a data frame to the next receive. Expects must hold.
// A message that does not fit is consumed, and none of it is written.
//
//go:nosplit
func (l *Link) Absorb(envelope ring.Envelope, payload uintptr) {
	shape := envelope.Shape
	if l.skip != 0 {
		l.skip -= min(shape.Bytes(), l.skip)
		l.showReceives()
		return
	}
	w := l.receives.head
	if !w.matched {
		w.matched, w.Moved = true, 0 // a read may have been given up half way
		w.Accepts(envelope)
	}
	n, start := min(shape.Bytes(), w.Length-w.Moved), w.Copying.Start()
	switch {
	case w.Fault != fault.None:
	case w.Plain() && w.Length >= uncachedFrom:
		ring.CopyPastCache(w.Address+w.Moved, payload, n)
	case w.Plain():
		offheap.Copy(w.Address+w.Moved, payload, n)
	default:
		l.Ring.BeginUnpacking(payload, n)
		w.Move(layout.Unpack, payload, n)
	}
	w.Copying.Stop(start)
	if w.Moved += n; w.Moved == w.Length {
		l.CompleteReceive()
	}
}

// CompleteReceive ends the next receive.
//
//go:nosplit
func (l *Link) CompleteReceive() {
	if l.receives.head.Fault != fault.None {
		l.receives.head.Moved = 0
	}
	l.receives.completeHead()
	l.showReceives()
}

// Withdraw takes a queued receive off the link. The rest of a message that it began is dropped.
func (l *Link) Withdraw(w *Window) {
	if w.matched {
		l.skip = w.Length - w.Moved
	}
	l.receives.remove(w)
	l.showReceives()
}
