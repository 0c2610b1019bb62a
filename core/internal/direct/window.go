package direct

import (
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Phase is where a window stands in the cycle of init, post and wait.
type Phase uint8

// The phases. From Expecting on, the buffer is the library's.
const (
	Idle      Phase = iota
	Tested          // idle, after a test that one wait may follow
	Prepared        // a send after init
	Expecting       // a receive after init
	Posted
)

// Window is the state of a send or receive window. Its link's owner may use it.
type Window struct {
	Record
	Link *Link
	next *Window // in the link's queue

	Length   uintptr // of the message, once known
	Moved    uintptr // the bytes of it that have been copied
	Received uintptr // by the last receive that ended
	source   Source

	whole ring.Shape // of the one frame that holds the window, or noShape

	Fault    fault.Code       // why the transfer failed
	Arrived  element.Identity // of the message that a receive matched
	Phase    Phase
	Receives bool
	Complete bool
	matched  bool // a receive has seen its message's first frame
	offered  bool // a send is to be announced, and has not been turned down
	cheap    bool // as in ring.Remote

	Copying Stopwatch

	layout.Cursor
}

// Source says how a receiver could read a send's buffer. The zero value is not at all.
type Source struct {
	Readable  bool
	CheapFrom uintptr // the length from which a read beats the ring
	Region    uint64  // the shared region that holds the buffer, or 0
}

// Tie puts a window, whose layout is set, on a link.
func (w *Window) Tie(link *Link, source Source) {
	w.Link, w.source, w.whole = link, source, noShape
	if w.Bytes <= fragmentBytes && !link.Ring.Void {
		w.whole = ring.MakeShape(ring.Data, w.Element, w.Bytes)
	}
}

// Pending reports whether the buffer is the library's.
//
//go:nosplit
func (w *Window) Pending() bool { return w.Phase >= Expecting }

// Succeeded reports whether a pending transfer has ended well.
//
//go:nosplit
func (w *Window) Succeeded() bool { return w.Complete && w.Fault == fault.None }

// Init readies a window that is Idle or Tested.
//
//go:nosplit
func (w *Window) Init() {
	if !w.Receives {
		w.Phase = Prepared
		return
	}
	w.Phase = Expecting
	w.Link.expect(w)
}

// Post starts a window that is not yet Posted. A send moves its first bytes.
//
//go:nosplit
func (w *Window) Post(bytes uintptr) {
	if w.Receives {
		w.PostReceive()
		return
	}
	link := w.Link
	w.Phase = Posted
	if w.whole != noShape && bytes == w.Bytes && link.sends.head == nil && link.putWhole(w) {
		w.Complete, w.Fault = true, fault.None
	} else {
		link.send(w, bytes)
	}
	link.Sent.Add(bytes)
}

// PostReceive is Post for a receive. A caller that must fit a short stack is spared a send's frames.
//
//go:nosplit
func (w *Window) PostReceive() {
	if w.Phase != Expecting {
		w.Link.expect(w)
	}
	w.Phase = Posted
}

// Collect gives the buffer of a complete window back.
//
//go:nosplit
func (w *Window) Collect(phase Phase) {
	w.Phase, w.Received = phase, w.Moved
}

//go:nosplit
func (w *Window) begin(length uintptr) {
	w.Length, w.Moved, w.Fault = length, 0, fault.None
	w.Complete, w.matched = w.Link.Ring.Void, false
	if !w.Plain() {
		w.Rewind()
	}
}

// Accepts records the message that a receive has matched, and reports whether it fits.
//
//go:nosplit
func (w *Window) Accepts(envelope ring.Envelope) bool {
	w.Arrived = element.Identity{Opaque: envelope.Tag, Type: envelope.Shape.Element()}
	if w.Length = uintptr(envelope.Total); !w.Arrived.Matches(w.Identity()) {
		w.Fault = fault.Mismatch
	} else if w.Length > w.Bytes {
		w.Fault = fault.Truncated
	}
	return w.Fault == fault.None
}

// queue is a list of windows, the oldest first.
type queue struct {
	_          offheap.Marker
	head, tail *Window
}

//go:nosplit
func (q *queue) push(w *Window) {
	if w.next = nil; q.head == nil {
		q.head = w
	} else {
		q.tail.next = w
	}
	q.tail = w
}

//go:nosplit
func (q *queue) completeHead() {
	q.head.Complete = true
	q.head = q.head.next
}

func (q *queue) remove(w *Window) {
	rest := q.head
	q.head = nil
	for rest != nil {
		current := rest
		if rest = rest.next; current != w {
			q.push(current)
		}
	}
}

func (q *queue) fail(code fault.Code) {
	for q.head != nil {
		q.head.Fault, q.head.Moved = code, 0
		q.completeHead()
	}
}
