package direct

import (
	"sync/atomic"

	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// MailOp selects a call on tagged messages. The values are in the C front too.
type MailOp uintptr

// The calls that the direct entry serves.
const (
	MailSend MailOp = iota
	MailIsend
	MailRecv
	MailIrecv
	MailProbe
	MailWait
	MailTest
)

// Message holds the arguments and the results of such a call, as the C front lays them out.
type Message struct {
	_              offheap.Marker
	Array          uintptr // a pmr_array; if 0, the next two name plain bytes
	Address, Bytes uintptr
	Peer, Tag      int32
	Request        Handle
	Status         Status
}

// MessageCall is the direct entry for tagged messages: short, plain ones through rings, for which
// nothing has to be stored or queued.
//
//go:nosplit
func MessageCall(t *Thread, h Handle, call, arguments uintptr) Outcome {
	t.cross()
	op, m := MailOp(call), (*Message)(offheap.At(arguments))
	if op >= MailWait {
		r := (*Request)(h.find(RequestKind))
		if r == nil || h == 0 || op > MailTest { // 0 is the handle of every spare request
			return t.leave(Declined)
		}
		if b := r.Box; b != nil && b.admits(t) && r.is(h) && r.Box == b {
			return t.leave(b.collect(t, r, op, m))
		}
		return t.leave(Declined)
	}
	var buffer Buffer
	b := (*Mailbox)(h.find(MailboxKind))
	if b == nil || !b.admits(t) || !b.is(h) || !m.describe(&buffer) {
		return t.leave(Declined)
	}
	done := false
	switch {
	case op == MailSend:
		done = b.send(m, &buffer)
	case op == MailRecv || op == MailProbe:
		done = b.mayAwait(m) && b.receive(t, m, &buffer, op == MailProbe)
	case !b.canReuse():
	case op == MailIsend:
		if done = b.send(m, &buffer); done {
			b.start(m, &buffer, false).ReportSend()
		}
	case b.mayAwait(m) && !b.Posted.crowded():
		b.Post(b.start(m, &buffer, true))
		done = true
	}
	if done {
		return t.leave(Done)
	}
	return t.leave(Declined)
}

//go:nosplit
func (b *Mailbox) admits(t *Thread) bool {
	return b.ownedBy(t) && !b.diverted() && atomic.LoadUint32(&b.Comm.detours)&uint32(Failed) == 0
}

// describe reports whether the memory is valid and plain.
//
//go:nosplit
func (m *Message) describe(b *Buffer) bool {
	if m.Array != 0 {
		return describeArray(m.Array, b)
	}
	b.Address, b.Bytes = m.Address, m.Bytes
	return m.Address != 0 && int(m.Bytes) >= 0 || m.Bytes == 0
}

//go:nosplit
func (b *Mailbox) start(m *Message, buffer *Buffer, receives bool) *Request {
	r := b.reuse()
	r.Buffer, r.Peer, r.Tag, r.Receives = *buffer, m.Peer, m.Tag, receives
	m.Request = r.Handle()
	return r
}

// ReportSend sets the status of a send, in which the source is its destination.
//
//go:nosplit
func (r *Request) ReportSend() {
	r.Status = Status{Bytes: r.Bytes, Opaque: r.Opaque, Source: r.Peer, Tag: r.Tag, Element: r.Type, Known: true}
}

//go:nosplit
func (b *Mailbox) send(m *Message, buffer *Buffer) bool {
	r, bytes := b.route(m.Peer), buffer.Bytes
	if r == nil || r.Held || m.Tag < 0 || bytes > r.ShortBytes || buffer.Opaque != r.SentOpaque || r.Link.diverted() {
		return false
	}
	cost := Cost(bytes)
	if r.Credit < cost || !r.Link.Ring.Put(ring.MakeShape(ring.Data, buffer.Type, bytes), 0, uint64(m.Tag), buffer.Address) {
		return false
	}
	r.Credit -= cost
	r.Link.Ring.Anticipate(bytes)
	r.Link.Sent.Add(bytes)
	return true
}

// mayAwait reports whether a receive's message has yet to come, and will come unasked.
//
//go:nosplit
func (b *Mailbox) mayAwait(m *Message) bool {
	if m.Tag < Any || b.Stored.First(Key(m.Peer, m.Tag)) != nil {
		return false
	}
	if m.Peer == Any {
		return !b.Pausing && !b.Wired
	}
	r := b.route(m.Peer)
	return r != nil && !r.Paused
}

// next returns a source's next frame, or nil. Among all sources it takes turns.
//
//go:nosplit
func (b *Mailbox) next(source int32) (*Route, *ring.Frame) {
	if r := b.route(source); r != nil {
		return r, r.Link.Ring.Peek()
	}
	for r := b.turn; r != nil && source == Any; {
		if r.Link != nil {
			if frame := r.Link.Ring.Peek(); frame != nil {
				b.turn = r.next
				return r, frame
			}
		}
		if r = r.next; r == b.turn {
			break
		}
	}
	return nil, nil
}

// isRoutine reports whether a frame is a short message for which no credit falls due.
//
//go:nosplit
func (r *Route) isRoutine(frame *ring.Frame) bool {
	return IsShort(frame.Tag) && r.Owed+Cost(frame.Shape.Bytes()) < r.RepayAt && !r.Paused
}

// deliver gives a routine frame to a posted receive, if there is one for it.
//
//go:nosplit
func (b *Mailbox) deliver(r *Route, frame *ring.Frame) bool {
	taker := b.Match(r.Rank, int32(frame.Tag))
	if taker == nil {
		return false
	}
	pair, message := &r.Link.Ring, r.Describe(frame.Shape, frame.Tag)
	b.Unpost(taker)
	taker.Take(&message, pair.Payload(frame))
	pair.Release(message.Bytes)
	pair.PeerBell().Ring()
	r.Owed += Cost(message.Bytes)
	return true
}

// receive spins briefly, and posts nothing.
//
//go:nosplit
func (b *Mailbox) receive(t *Thread, m *Message, buffer *Buffer, probes bool) bool {
	for polls := 0; ; {
		r, frame := b.next(m.Peer)
		if frame != nil {
			t.Waiting.Stop()
		}
		switch {
		case frame == nil:
			if polls++; b.Busy || !t.linger(&b.Ownership, polls) {
				return false
			}
		case !r.isRoutine(frame):
			return false
		case b.Receives == 0 || !b.deliver(r, frame):
			message := r.Describe(frame.Shape, frame.Tag)
			if m.Tag != Any && m.Tag != message.Tag || !probes && buffer.Refuses(&message) != fault.None {
				return false
			}
			if m.Status = message; probes {
				b.turn = r
				return true
			}
			r.Link.Ring.Take(frame, buffer.Address, message.Bytes)
			r.Owed += Cost(message.Bytes)
			return true
		}
	}
}

// collect ends a request that ends well. Some tests are declined, so that a gone peer is noticed.
//
//go:nosplit
func (b *Mailbox) collect(t *Thread, request *Request, op MailOp, m *Message) Outcome {
	source := request.Peer
	for polls := 0; request.Stage != Ended; {
		if !request.Receives || request.Stage != Queued || source == Any && b.Wired || source != Any && b.route(source) == nil {
			return Declined
		}
		switch r, frame := b.next(source); {
		case frame != nil:
			if t.Waiting.Stop(); !r.isRoutine(frame) || !b.deliver(r, frame) {
				return Declined
			}
		case b.Busy:
			return Declined
		case op == MailTest:
			if b.misses++; b.misses%64 == 0 || b.Crowded {
				return Declined
			}
			return notYet()
		default:
			if polls++; !t.linger(&b.Ownership, polls) {
				return Declined
			}
		}
	}
	if request.Fault != fault.None || request.Window != nil || b.spares >= maxSpares {
		return Declined
	}
	m.Status = request.Status
	b.keep(request)
	return Done
}
