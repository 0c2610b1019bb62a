package direct

import (
	"unsafe"

	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// fragmentBytes cuts a long message, so that its receiver copies one part while the sender copies
// the next. It is a multiple of every word size.
const fragmentBytes = 16 << 10

//go:nosplit
func (l *Link) send(w *Window, bytes uintptr) {
	if w.begin(bytes); !w.Complete {
		l.sends.push(w)
		l.Send()
	}
}

// Send writes queued sends to the ring, until it is full or a ring's worth is written.
//
//go:nosplit
func (l *Link) Send() Progress {
	progress := Stalled
	for budget := ring.BulkBytes / fragmentBytes; l.sends.head != nil && budget > 0; budget-- {
		w := l.sends.head
		if l.announced || w.Length >= w.announceFrom && !w.refused && (w.region != 0 || !l.unreadable) {
			if !l.announce(w) {
				break
			}
			progress = Moved
			continue
		}
		n := min(w.Length-w.Moved, fragmentBytes)
		payload := l.Ring.Reserve(n)
		if payload == 0 {
			break
		}
		if w.Plain() {
			offheap.Copy(payload, w.Address+w.Moved, n)
		} else {
			w.Move(layout.Pack, payload, n)
		}
		l.Ring.Publish(ring.MakeShape(ring.Data, w.Element, n), uint64(w.Length), 0)
		if w.Moved += n; w.Moved == w.Length {
			l.sends.completeHead()
		}
		progress = Moved
	}
	l.showSends()
	if progress == Moved {
		l.Ring.PeerBell().Ring()
	}
	return progress
}

// announce offers the first send to its receiver or takes the answer, and reports whether it could.
//
//go:nosplit
func (l *Link) announce(w *Window) bool {
	if !l.announced {
		const bytes = unsafe.Sizeof(ring.Remote{})
		payload := l.Ring.Reserve(bytes)
		if l.announced = payload != 0; l.announced {
			*(*ring.Remote)(offheap.At(payload)) = ring.Remote{Address: w.Address, Region: w.region}
			l.Ring.Publish(ring.MakeShape(ring.Announcement, w.Element, bytes), uint64(w.Length), 0)
		}
		return l.announced
	}
	switch l.Ring.Answer() {
	case ring.Unanswered:
		return false
	case ring.Taken:
		l.sends.completeHead()
	case ring.SendAll:
		l.unreadable, w.refused = true, true
	default:
		w.refused = true
	}
	l.announced = false
	return true
}
