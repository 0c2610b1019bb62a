package mailbox

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// passRecords limits a route's turn.
const passRecords = 128

// Advance takes the steps that are possible now, and reports whether there was one. Unless goal is
// nil it stops when that request has ended, so that the messages behind its own need not be stored.
func (b *Box) Advance(goal *direct.Request) (moved bool) {
	for range b.routes {
		if b.turn++; b.turn >= len(b.routes) {
			b.turn = 0
		}
		if moved = b.advance(b.routes[b.turn], goal) || moved; goal != nil && goal.Stage == direct.Ended {
			break
		}
	}
	return b.useRoom() || moved
}

// AdvanceWith is Advance for a wait on one rank, or any. It leaves the others alone if it can.
func (b *Box) AdvanceWith(rank int32, goal *direct.Request) bool {
	r := b.byRank[rank]
	if r == nil || b.State.Receives > 1 || b.busy > 1 || b.busy == 1 && !r.busy {
		return b.Advance(goal)
	}
	moved := b.advance(r, goal)
	return b.useRoom() || moved
}

func (b *Box) advance(r *route, goal *direct.Request) bool {
	if r.carrier == nil {
		return false
	}
	moved := !r.gone && b.read(r, goal)
	moved = b.write(r) || moved
	moved = b.move(r) || moved
	if b.tend(r); r.carrier != nil {
		r.carrier.Press(!r.gone && (r.busy || r.repaid || r.Paused && len(r.asked) > 0), moved)
	}
	return moved
}

func (b *Box) read(r *route, goal *direct.Request) bool {
	moved, gone := r.carrier.Poll()
	for range passRecords {
		envelope, payload, ok := r.carrier.Peek()
		if !ok {
			if gone {
				b.depart(r)
			}
			return moved || gone
		}
		var err error
		if k, tag := kind(envelope.Tag>>32), int32(envelope.Tag); k == shortMessage {
			message := r.Describe(envelope.Shape, envelope.Tag)
			err = b.takeShort(r, &message, payload)
		} else {
			err = b.takeNote(r, &note{k, tag, *(*noteBody)(offheap.At(payload))})
		}
		if r.carrier.Release(envelope.Shape.Bytes()); err != nil {
			b.giveUp(r, err)
			return true
		}
		if moved = true; goal != nil && goal.Stage == direct.Ended {
			break
		}
	}
	return moved
}

func (b *Box) takeNote(r *route, n *note) error {
	switch n.kind {
	case opaqueNote:
		r.TakenOpaque = n.opaque
	case longNote:
		return b.takeLong(r, n)
	case urgeNote:
		return b.takeUrge(r, n.id)
	case offerNote:
		return b.takeOffer(r, n)
	case noneNote:
		r.takeNone(n.tag)
	case endNote:
		r.ended = true
	case pullNote, dropNote, passNote:
		return b.takeAnswer(r, n)
	case creditNote:
		r.Credit, r.stopped = r.Credit+int64(n.bytes), false
	case pauseNote:
		b.takePause(r)
	case fullNote:
		b.Suffered++
	case wantNote:
		b.setWanted(r, n.tag, true)
	case forgetNote:
		clear(r.wanted)
	case deafNote:
		b.takeDeaf(r)
	case revokedNote:
		b.takeRevocation(r)
	default:
		return fault.New(fault.System, "it sent a malformed record")
	}
	return nil
}

func (r *route) say(n note) {
	if !r.gone {
		r.notes.Push(n)
	}
}

// writeNotes reports whether any left. Messages wait until all have.
func (r *route) writeNotes() (moved bool) {
	for ; !r.notes.Empty(); moved = true {
		n := r.notes.First()
		payload, ok := r.carrier.Reserve(ring.MakeShape(ring.Data, 0, noteBytes), uint64(n.kind)<<32|uint64(uint32(n.tag)))
		if !ok {
			break
		}
		*(*noteBody)(offheap.At(payload)) = n.noteBody
		r.carrier.Publish()
		r.notes.Pop()
	}
	return moved
}

// tend ends every change to a route. It starts what was written, and tells the direct entry.
func (b *Box) tend(r *route) {
	if r.carrier != nil {
		r.writeNotes()
	}
	stuck := !r.notes.Empty() || r.queued > 0
	r.Held = stuck || r.deaf
	if busy := stuck || r.announced > 0 || !r.outbound.Empty() || !r.inbound.Empty(); busy != r.busy {
		if r.busy = busy; busy {
			b.busy++
		} else {
			b.busy--
		}
		b.State.Busy = b.busy > 0
	}
	if r.carrier != nil {
		r.carrier.Flush(stuck || r.urging)
	}
}

// Restless reports whether the mailbox has more to do than to store what arrives.
func (b *Box) Restless() bool { return b.State.Busy || b.State.Pausing || b.starving() }
