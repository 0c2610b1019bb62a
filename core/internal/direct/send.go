package direct

import (
	"unsafe"

	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

const (
	// fragmentBytes cuts a message, so that its receiver copies one part while the sender copies
	// the next. It is a multiple of every word size.
	fragmentBytes = 16 << 10
	// hugeFrom is the length from which a late start matters less than the cost of each fragment.
	// Such a message moves one frame of the largest size at a time, in turn with the other links.
	hugeFrom = 1 << 20
)

// send offers a message to be read where that is cheap, and where the ring cannot hold it: the
// receiver then need not wait for a sender that has gone back to computing.
//
//go:nosplit
func (l *Link) send(w *Window, bytes uintptr) {
	if w.begin(bytes); w.Complete {
		return
	}
	readable := w.source.Readable && (w.source.Region != 0 || !l.unreadable)
	w.cheap = readable && bytes >= w.source.CheapFrom && l.Ring.FavoursReading()
	w.offered = w.cheap || readable && bytes > ring.BulkBytes
	l.sends.push(w)
	l.Send()
}

// Send writes queued sends to the ring, until it is full or this link has had its turn.
//
//go:nosplit
func (l *Link) Send() Progress {
	progress := Stalled
	for budget := ring.BulkBytes / fragmentBytes; l.sends.head != nil && budget > 0; budget-- {
		w, moved := l.sends.head, false
		if w.offered {
			moved = l.announce(w)
		} else {
			moved = l.sendFragment(w)
		}
		if !moved {
			break
		}
		if progress = Moved; w.Length >= hugeFrom && !w.Complete {
			break
		}
	}
	l.showSends()
	return progress
}

//go:nosplit
func (l *Link) sendFragment(w *Window) bool {
	n := min(w.Length-w.Moved, fragmentBytes)
	if w.Length >= hugeFrom {
		n = min(w.Length-w.Moved, ring.MaxPayload)
	}
	shape, start := ring.MakeShape(ring.Data, w.Element, n), w.Copying.Start()
	if w.Plain() {
		if !l.Ring.Put(shape, uint64(w.Length), w.Opaque, w.Address+w.Moved) {
			return false
		}
	} else if !l.pack(w, shape, w.Length) {
		return false
	}
	w.Copying.Stop(start)
	if w.Moved += n; w.Moved == w.Length {
		l.sends.completeHead()
	}
	return true
}

// pack sends the next bytes of a window that is not plain, or reports that there is no room.
//
//go:nosplit
func (l *Link) pack(w *Window, shape ring.Shape, total uintptr) bool {
	n := shape.Bytes()
	payload := l.Ring.Reserve(n)
	if payload == 0 {
		return false
	}
	if l.Ring.BeginPacking(payload, n) {
		w.Move(layout.PackPastCache, payload, n)
		ring.FenceStores()
	} else {
		w.Move(layout.Pack, payload, n)
	}
	l.Ring.Publish(shape, uint64(total), w.Opaque)
	return true
}

// announce offers the first send to its receiver or takes the answer, and reports whether it could.
//
//go:nosplit
func (l *Link) announce(w *Window) bool {
	if !l.announced {
		const bytes = unsafe.Sizeof(ring.Remote{})
		payload := l.Ring.Reserve(bytes)
		if l.announced = payload != 0; l.announced {
			*(*ring.Remote)(offheap.At(payload)) = ring.Remote{Address: w.Address, Region: w.source.Region, Cheap: w.cheap}
			l.Ring.Publish(ring.MakeShape(ring.Announcement, w.Element, bytes), uint64(w.Length), w.Opaque)
		}
		return l.announced
	}
	switch l.Ring.Answer() {
	case ring.Unanswered:
		return false
	case ring.Taken:
		l.sends.completeHead()
	case ring.SendAll:
		l.unreadable, w.offered = true, false
	default:
		w.offered = false
	}
	l.announced = false
	return true
}
