package mailbox

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/fifo"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// announcedTag lists a rank's sends that await a pull.
const announcedTag = -2

// sender is a route's state as it sends.
type sender struct {
	queued, announced int
	outbound          fifo.Queue[*direct.Request] // whose payloads are moving, in the order of the pulls
	urging            bool                        // some announced send is urged
	deaf              bool                        // the rank takes nothing more
	revoked           bool                        // as the rank has said
	saidEnd           bool

	stopped bool            // the rank has paused this one
	offered *direct.Request // nothing else leaves until it is answered
	wanted  map[int32]bool
	ready   fifo.Queue[int32] // has every wanted tag of a queued send, while stopped
}

// Send starts a request. Its buffer may lie in region. After an error nothing was sent.
func (b *Box) Send(q *direct.Request, region *provider.Region) error {
	r, err := b.route(q.Peer)
	if err != nil {
		return err
	}
	if !r.deaf && r.carrier.Died() { // nothing else would tell a rank that only sends
		b.takeDeaf(r)
	}
	if r.queued > 0 || r.deaf || !b.dispatch(r, q) {
		b.enqueue(r, q)
	}
	if region != nil && q.Stage != direct.Ended {
		b.regions[q] = *region
	}
	if r.queued > 0 {
		b.advance(r, q)
	} else {
		b.tend(r)
	}
	return nil
}

func (r *route) cost(q *direct.Request) int64 {
	if q.Bytes > r.ShortBytes {
		return direct.EnvelopeCost
	}
	return direct.Cost(q.Bytes)
}

// dispatch sends a message or its envelope, if there is credit and room.
func (b *Box) dispatch(r *route, q *direct.Request) bool {
	cost, short := r.cost(q), q.Bytes <= r.ShortBytes
	if r.Credit < cost || r.offered != nil {
		return false
	}
	if short && q.Opaque != r.SentOpaque {
		r.SentOpaque = q.Opaque
		r.say(note{kind: opaqueNote, noteBody: noteBody{opaque: q.Opaque}})
	}
	if r.writeNotes(); !r.notes.Empty() {
		return false
	}
	if short {
		payload, ok := r.carrier.Reserve(ring.MakeShape(ring.Data, q.Type, q.Bytes), uint64(q.Tag))
		if !ok {
			return false
		}
		pack(q, payload, q.Bytes)
		r.carrier.Publish()
		b.endSend(r, q, fault.None)
	} else {
		r.say(envelopeOf(longNote, q))
		b.unlist(r, q)
		q.Stage, q.Urged = direct.Announced, false
		b.sends.Append(direct.Key(r.Rank, announcedTag), &q.ByPeer)
		if r.announced++; q.Handle() == 0 {
			r.urge(q)
		}
	}
	r.Credit -= cost
	return true
}

// pack copies the first bytes of a request's buffer.
func pack(q *direct.Request, to, bytes uintptr) {
	if q.Window == nil {
		offheap.Copy(to, q.Address, bytes)
		return
	}
	q.Window.Rewind()
	q.Window.Move(layout.Pack, to, bytes)
}

func (b *Box) enqueue(r *route, q *direct.Request) {
	if r.deaf {
		b.discard(r, q)
		return
	}
	byTag := direct.Key(r.Rank, q.Tag)
	if r.stopped && r.wanted[q.Tag] && b.sends.First(byTag) == nil {
		r.ready.Push(q.Tag)
	}
	q.Stage = direct.Queued
	b.sends.Append(byTag, &q.ByTag)
	b.sends.Append(direct.Key(r.Rank, direct.Any), &q.ByPeer)
	b.sends.Fit()
	r.queued++
}

// firstSend returns the earliest queued send with a tag, which may be Any or announcedTag.
func (b *Box) firstSend(r *route, tag int32) *direct.Request {
	if tag < 0 {
		return direct.RequestByPeer(b.sends.First(direct.Key(r.Rank, tag)))
	}
	return direct.RequestByTag(b.sends.First(direct.Key(r.Rank, tag)))
}

func (b *Box) unlist(r *route, q *direct.Request) {
	switch q.Stage {
	case direct.Queued:
		b.sends.Remove(&q.ByTag)
		b.sends.Remove(&q.ByPeer)
		r.queued--
	case direct.Announced:
		b.sends.Remove(&q.ByPeer)
		r.announced--
		r.urging = r.urging && r.announced > 0
	}
}

// endSend also frees a request that its program has let go of.
func (b *Box) endSend(r *route, q *direct.Request, code fault.Code) {
	b.unlist(r, q)
	q.Stage, q.Fault = direct.Ended, code
	if len(b.regions) > 0 {
		delete(b.regions, q)
	}
	if q.Handle() == 0 {
		b.copiesPool.put(b.copies[q])
		delete(b.copies, q)
		b.Release(q)
	}
}

// write reports whether anything left.
func (b *Box) write(r *route) bool {
	if r.carrier == nil {
		return false
	}
	moved := r.writeNotes()
	for turn := 0; r.queued > 0 && turn < passRecords && b.dispatch(r, b.firstSend(r, direct.Any)); turn++ {
		moved = true
	}
	switch {
	case r.queued > 0 && r.stopped && r.offered == nil:
		b.offer(r)
	case r.queued == 0 && b.closing && !r.saidEnd:
		r.saidEnd = true
		r.say(note{kind: endNote})
	}
	return r.writeNotes() || moved
}

// Urge asks the receiver of an announced send to take it into its pool, if no receive is there for it.
func (b *Box) Urge(q *direct.Request) {
	r := b.byRank[q.Peer]
	r.urge(q)
	b.tend(r)
}

func (r *route) urge(q *direct.Request) {
	r.urging, q.Urged = true, true
	r.say(note{kind: urgeNote, noteBody: noteBody{id: q.Slot}})
}

// takeAnswer deals with the answer to an envelope. One for a send that was abandoned is ignored.
func (b *Box) takeAnswer(r *route, n *note) error {
	q := direct.RequestAt(uint64(n.id))
	if r.deaf || q == nil || q.Box != b.State || q.Peer != r.Rank || q != r.offered && q.Stage != direct.Announced {
		return nil
	}
	offered, tag := q == r.offered, q.Tag
	switch n.kind {
	case dropNote:
		b.endSend(r, q, fault.None)
	case pullNote:
		if err := b.ship(r, q); err != nil {
			return err
		}
	}
	if offered {
		r.offered = nil
		b.setWanted(r, tag, n.wantsTag)
		b.setWanted(r, direct.Any, n.wantsAny)
	}
	return nil
}

func (b *Box) ship(r *route, q *direct.Request) (err error) {
	if q.Window == nil {
		if q.Window, err = newWindow(q.Address, q.Bytes, false); err != nil {
			return err
		}
	}
	var region *provider.Region
	if _, shared := b.regions[q]; shared {
		b.shipped = b.regions[q]
		region = &b.shipped
	}
	if err := r.carrier.Ship(q.Window, region); err != nil {
		return err
	}
	b.unlist(r, q)
	q.Stage = direct.Moving
	r.outbound.Push(q)
	return nil
}

// move advances the long payloads.
func (b *Box) move(r *route) (moved bool) {
	for !r.outbound.Empty() {
		w := (*r.outbound.First()).Window
		advanced, done := r.carrier.Move(w)
		if moved = moved || advanced || done; !done {
			break
		}
		b.endSend(r, r.outbound.Pop(), w.Fault)
	}
	for !r.inbound.Empty() {
		advanced, done := r.carrier.Move(r.inbound.First().window)
		if moved = moved || advanced || done; !done {
			break
		}
		b.land(r.inbound.Pop())
	}
	return moved
}

// discard ends a send to a rank that takes nothing more. To one that merely ended a short message
// succeeds while the credit lasts, as it would have a moment earlier.
func (b *Box) discard(r *route, q *direct.Request) {
	if r.Credit -= r.cost(q); r.Credit < 0 || q.Bytes > r.ShortBytes || r.carrier == nil || r.carrier.Died() {
		b.endSend(r, q, fault.PeerFailed)
	} else {
		b.endSend(r, q, fault.None)
	}
}

func (b *Box) takeDeaf(r *route) {
	r.deaf, r.offered = true, nil
	for r.announced > 0 {
		b.discard(r, b.firstSend(r, announcedTag))
	}
	for r.queued > 0 {
		b.discard(r, b.firstSend(r, direct.Any))
	}
}

// takeRevocation matters only to a closed mailbox, whose rank would else never hear of it. An open
// one keeps its sends until it does, so that they fail for the right cause.
func (b *Box) takeRevocation(r *route) {
	if r.revoked = true; b.closing {
		b.takeDeaf(r)
	}
}

// Hindrance is why a send does not move.
type Hindrance uint8

// The hindrances.
const (
	NoRoom    Hindrance = iota // on the way to its rank, which is not reading
	Paused                     // by its rank
	Unmatched                  // its envelope has left, and is not answered
)

// Hindrance describes a pending send.
func (b *Box) Hindrance(q *direct.Request) Hindrance {
	switch {
	case q.Stage == direct.Announced:
		return Unmatched
	case q.Stage == direct.Queued && b.byRank[q.Peer].stopped:
		return Paused
	}
	return NoRoom
}

// Detach takes a pending send off its program's hands, and delivers it from a copy. It reports
// false while the buffer is in use, or if there is no memory for the copy; the send then goes on.
func (b *Box) Detach(q *direct.Request) bool {
	if q.Stage == direct.Moving {
		return false
	}
	copied, err := b.copiesPool.take(q.Bytes)
	if err != nil {
		return false
	}
	pack(q, copied.address, q.Bytes)
	freeWindow(q.Window)
	q.Address, q.Window, b.copies[q] = copied.address, nil, copied
	delete(b.regions, q)
	if q.Unname(); q.Stage == direct.Announced {
		b.Urge(q)
	}
	return true
}
