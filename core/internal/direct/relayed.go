package direct

import "pmr/core/internal/fault"

// Package relay keeps its windows in a Link's queues too, and matches them by Absorb. Its
// links have no ring and no owner.

// Queue starts a send that is not yet Posted, and moves none of it.
func (w *Window) Queue(bytes uintptr) {
	w.Phase = Posted
	w.begin(bytes)
	w.Link.sends.push(w)
	w.Link.Sent.Add(bytes)
}

// NextSend returns the first queued send, or nil.
func (l *Link) NextSend() *Window { return l.sends.head }

// SendsMany reports whether a send is queued behind the first.
func (l *Link) SendsMany() bool { return l.sends.head != nil && l.sends.head.next != nil }

// TakeSend takes the first send off the queue, and leaves it incomplete.
func (l *Link) TakeSend() *Window {
	w := l.sends.head
	l.sends.head = w.next
	return w
}

// SendCost sums the unsent bytes of the queued sends, and a fee for each. Unless last is nil, it
// stops at that one.
func (l *Link) SendCost(last *Window, fee uintptr) (cost uintptr) {
	for w := l.sends.head; w != nil; w = w.next {
		if cost += fee + w.Length - w.Moved; w == last {
			return cost
		}
	}
	if last != nil { // it has left the queue
		return 0
	}
	return cost
}

// Landing returns where the next bytes of a message that has met its receive belong, or 0 if they
// must pass through Absorb.
func (l *Link) Landing() uintptr {
	if w := l.receives.head; l.skip == 0 && w.Plain() && w.Fault == fault.None {
		return w.Address + w.Moved
	}
	return 0
}

// Landed records that bytes were written at Landing.
func (l *Link) Landed(bytes uintptr) {
	w := l.receives.head
	if w.Moved += bytes; w.Moved == w.Length {
		l.CompleteReceive()
	}
}
