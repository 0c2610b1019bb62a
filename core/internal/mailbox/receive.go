package mailbox

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/fifo"
	"pmr/core/internal/offheap"
)

// receiver is a route's state as it receives.
type receiver struct {
	inbound fifo.Queue[freight] // in the order of the pulls
	stored  int64               // what its letters cost
	repaid  bool                // and no message has come since, so its sender may be away with more
	ended   bool                // no message will come
	gone    bool                // nor any record

	asked     map[int32]bool // as the sender's wanted
	sightings map[int32]sighting
}

// freight is a payload on its way in: to a letter in the pool, or else straight to a receive.
type freight struct {
	window  *direct.Window
	letter  *letter
	receive *direct.Request
	arrival uint64 // 0 for a message that has passed others of its sender's
}

// Receive starts a request. After an error it has taken no message.
func (b *Box) Receive(q *direct.Request) error {
	var from *route
	if q.Peer != direct.Any {
		var err error
		if from, err = b.route(q.Peer); err != nil {
			return err
		}
	}
	if l := b.firstLetter(q.Peer, q.Tag); l != nil {
		b.unstore(l)
		b.hand(l, q)
		b.useRoom()
		return nil
	}
	b.State.Post(q)
	b.State.Posted.Fit()
	b.askAmongPaused(from, q.Tag)
	return nil
}

// claim takes the earliest posted receive for a message, if there is one.
func (b *Box) claim(message *direct.Status) *direct.Request {
	q := b.State.Match(message.Source, message.Tag)
	if q != nil {
		b.State.Unpost(q)
	}
	return q
}

// arrive accounts for a message that has come in its turn.
func (b *Box) arrive(r *route, tag int32, cost int64) {
	b.arrivals++
	r.repaid = false
	r.forgetSighting(tag)
	if r.Owed += cost; r.Owed >= r.RepayAt && !r.Paused {
		b.repayOrPause(r)
	}
}

func (b *Box) takeShort(r *route, message *direct.Status, payload uintptr) error {
	if b.closing || b.revoked {
		return nil
	}
	b.arrive(r, message.Tag, direct.Cost(message.Bytes))
	if q := b.claim(message); q != nil {
		q.Take(message, payload)
		return nil
	}
	l, err := b.newLetter(message, b.arrivals)
	if err != nil {
		return err
	}
	if message.Bytes > direct.EnvelopeBytes {
		if l.payload, err = b.pool.take(message.Bytes); err != nil {
			b.freeLetter(l)
			return err
		}
	}
	offheap.Copy(l.address(), payload, message.Bytes)
	b.store(l)
	return nil
}

func (b *Box) takeLong(r *route, n *note) error {
	if b.closing || b.revoked {
		return nil
	}
	b.arrive(r, n.tag, direct.EnvelopeCost)
	message := n.describe(r.Rank)
	if q := b.claim(&message); q != nil {
		return b.pull(r, q, &message, b.arrivals, note{noteBody: noteBody{id: n.id}})
	}
	l, err := b.newLetter(&message, b.arrivals)
	if err != nil {
		return err
	}
	l.id, l.place = n.id, atSender
	b.store(l)
	b.unfetched.Append(direct.Key(r.Rank, int32(n.id)), &l.extra)
	b.charge(b.unfetched.Fit())
	return nil
}

// pull answers an envelope that a receive has matched. After an error the receive has failed.
func (b *Box) pull(r *route, q *direct.Request, message *direct.Status, arrival uint64, answer note) (err error) {
	q.Status, q.Stage = *message, direct.Ended
	if q.Fault = q.Refuses(message); q.Fault != fault.None {
		answer.kind = dropNote
		r.say(answer)
		return nil
	}
	if q.Fault = fault.PeerFailed; r.gone {
		return nil
	}
	if q.Window == nil {
		if q.Window, err = newWindow(q.Address, message.Bytes, true); err != nil {
			return err
		}
	}
	if err = r.carrier.Ship(q.Window, nil); err != nil {
		return err
	}
	q.Stage, q.Fault, answer.kind = direct.Moving, fault.None, pullNote
	r.inbound.Push(freight{window: q.Window, receive: q, arrival: arrival})
	r.say(answer)
	return nil
}

// hand gives a letter that is in no list to a receive.
func (b *Box) hand(l *letter, q *direct.Request) {
	switch l.place {
	case arriving:
		q.Status, q.Stage, l.taker = l.Status, direct.Moving, q
		return
	case atSender:
		r := b.byRank[l.Source]
		if err := b.pull(r, q, &l.Status, l.arrival, note{noteBody: noteBody{id: l.id}}); err != nil {
			b.giveUp(r, err)
		}
		b.tend(r)
	case lost:
		q.Status, q.Stage, q.Fault = l.Status, direct.Ended, fault.PeerFailed
	default:
		q.Take(&l.Status, l.address())
	}
	b.freeLetter(l)
}

// land deals with a payload whose window has ended.
func (b *Box) land(f freight) {
	l := f.letter
	if l == nil {
		f.receive.Stage, f.receive.Fault = direct.Ended, f.window.Fault
		return
	}
	if l.place = here; f.window.Fault != fault.None {
		l.place = lost
	}
	if freeWindow(f.window); l.taker != nil {
		b.hand(l, l.taker)
	} else if r := b.byRank[l.Source]; r.gone {
		b.dropLost(r)
	}
}

// Withdraw ends a pending receive, and leaves its message for another. It reports false if a payload
// must first finish moving.
func (b *Box) Withdraw(q *direct.Request) bool {
	if q.Stage == direct.Queued {
		b.State.Unpost(q)
	} else if l := b.takeBack(q); l == nil {
		return false
	} else if other := b.claim(&l.Status); other != nil {
		b.hand(l, other)
	} else {
		b.store(l)
	}
	q.Stage = direct.Ended
	return true
}

// takeBack turns the message that is moving to a receive into a letter. One that has passed others
// has no place among the letters.
func (b *Box) takeBack(q *direct.Request) *letter {
	r := b.byRank[q.Status.Source]
	for i := range r.inbound.Items() {
		f := &r.inbound.Items()[i]
		if f.letter != nil && f.letter.taker == q {
			f.letter.taker = nil
			return f.letter
		}
		if f.receive != q || f.arrival == 0 {
			continue
		}
		l, err := b.newLetter(&q.Status, f.arrival)
		if err != nil {
			return nil
		}
		if l.payload, err = b.pool.take(l.Bytes); err != nil {
			b.freeLetter(l)
			return nil
		}
		r.carrier.Redirect(f.window, func() {
			pack(q, l.payload.address, f.window.Moved)
			f.window.MakePlain(l.payload.address)
		})
		l.place, f.letter, f.receive, q.Window = arriving, l, nil, nil
		return l
	}
	return nil
}

// Probe describes the message that a receive would get now, if there is one. It advances nothing.
func (b *Box) Probe(source, tag int32) direct.Status {
	if l := b.firstLetter(source, tag); l != nil {
		return l.Status
	}
	for _, r := range b.paused {
		seen := r.sightings[tag]
		if (source == r.Rank || source == direct.Any) && seen.Known && b.State.Match(r.Rank, seen.Tag) == nil {
			return seen.Status
		}
	}
	b.askAmongPaused(b.byRank[source], tag)
	return direct.Status{}
}

// Unclaimed describes the earliest message from a source that has found no receive, if there is one.
// Unlike Probe it asks nothing of a paused sender.
func (b *Box) Unclaimed(source int32) direct.Status {
	if l := b.firstLetter(source, direct.Any); l != nil {
		return l.Status
	}
	return direct.Status{}
}

// Awaitable returns a rank from which a message with the tag may yet come, or -1 if there is none.
// It knows only of ranks that have routes. A rank that is alone may always send to itself.
func (b *Box) Awaitable(source, tag int32) int32 {
	if source != direct.Any {
		if b.byRank[source].exhausted(tag) {
			return -1
		}
		return source
	}
	size := b.State.Size
	for after := b.departed + 1; after < size; after++ {
		r := b.byRank[(b.rank+after)%size]
		if !r.exhausted(tag) {
			return (b.rank + after) % size
		}
		if r.ended && after == b.departed+1 {
			b.departed++
		}
	}
	if self := b.byRank[b.rank]; size == 1 || self != nil && self.underWay() {
		return b.rank
	}
	return -1
}

func (r *route) exhausted(tag int32) bool { return r != nil && (r.ended || r.sightings[tag].none) }

func (r *route) underWay() bool {
	if r.carrier == nil {
		return false
	}
	_, _, arrived := r.carrier.Peek()
	return arrived || r.queued > 0
}
