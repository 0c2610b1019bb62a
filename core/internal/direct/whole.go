package direct

import (
	"pmr/core/internal/layout"
	"pmr/core/internal/ring"
)

// A window that fits one frame is the common case, and passes by the steps for other messages.

const noShape = ^ring.Shape(0)

// putWhole sends all of a window that has a whole shape, or reports that there is no room.
//
//go:nosplit
func (l *Link) putWhole(w *Window) bool {
	if w.Plain() {
		return l.Ring.Put(w.whole, uint64(w.Bytes), w.Opaque, w.Address)
	}
	w.Rewind()
	return l.pack(w, w.whole, w.Bytes)
}

// fills reports whether a frame is all of a message, and fills the window exactly.
//
//go:nosplit
func (w *Window) fills(frame *ring.Frame) bool {
	return frame.Has(w.whole, uint64(w.Bytes), w.Opaque)
}

// takeWhole copies and releases such a frame.
//
//go:nosplit
func (l *Link) takeWhole(w *Window, frame *ring.Frame) {
	if w.Moved = w.Bytes; w.Plain() {
		l.Ring.Take(frame, w.Address, w.Bytes)
		return
	}
	payload := l.Ring.Payload(frame)
	l.Ring.BeginUnpacking(payload, w.Bytes)
	w.Rewind()
	w.Move(layout.Unpack, payload, w.Bytes)
	l.Ring.Release(w.Bytes)
	l.Ring.PeerBell().Ring()
}
