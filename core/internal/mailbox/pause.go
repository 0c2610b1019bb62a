package mailbox

import (
	"slices"

	"pmr/core/internal/direct"
)

// A paused sender keeps its queued messages. The receiver tells it the tags that its receives and
// probes want, and it offers the earliest queued message with such a tag, one offer at a time.
// The receiver matches an offer as it would any message. Nothing earlier with that tag is queued, so
// no receive for the tag can see an overtaking; one for any tag takes only the first of the queue.

// staleWants is how many tags a sender may hold beyond those of the posted receives.
const staleWants = 1024

// sighting is what a paused rank has said of a tag: its next message, or that it has none.
type sighting struct {
	direct.Status
	none bool
}

// overshoot bounds what one sender can still add to a full pool.
func (b *Box) overshoot() int64 { return b.credit + b.credit/4 }

// repayOrPause spares a sender that has little in the pool, however full others have made that.
func (b *Box) repayOrPause(r *route) {
	if !b.pool.full() || r.stored <= b.credit/4 {
		r.repay()
		return
	}
	if r.asked == nil {
		r.asked, r.sightings = map[int32]bool{}, map[int32]sighting{}
	}
	r.Paused, b.State.Pausing, b.paused = true, true, append(b.paused, r)
	if b.Imposed++; b.OnPause != nil {
		b.OnPause(int(r.Rank), true)
	}
	r.say(note{kind: pauseNote})
	b.askForPosted(r)
}

func (r *route) repay() {
	r.say(note{kind: creditNote, noteBody: noteBody{bytes: uint64(r.Owed)}})
	r.Owed, r.repaid = 0, true
}

// useRoom resumes senders and fetches letters, if the pool allows it by now.
func (b *Box) useRoom() bool {
	moved := b.starving() && b.feed()
	for i := len(b.paused) - 1; i >= 0; i-- {
		if r := b.paused[i]; b.pool.roomy() || r.stored <= b.credit/8 {
			b.unpause(r)
			r.repay()
			b.tend(r)
			moved = true
		}
	}
	return moved
}

func (b *Box) unpause(r *route) {
	b.paused = slices.DeleteFunc(b.paused, func(other *route) bool { return other == r })
	r.Paused, b.State.Pausing = false, len(b.paused) > 0
	clear(r.sightings)
}

func (b *Box) askForPosted(r *route) {
	for source, tag := range b.State.Posted.Keys {
		if source == r.Rank || source == direct.Any {
			r.ask(tag)
		}
	}
}

// askAmongPaused tells a route of a wanted tag if it is paused, or for nil every one that is.
func (b *Box) askAmongPaused(only *route, tag int32) {
	for _, r := range b.paused {
		if only != nil && r != only {
			continue
		}
		if len(r.asked)+len(r.sightings) > 4*int(b.State.Receives)+staleWants {
			clear(r.asked)
			clear(r.sightings)
			r.say(note{kind: forgetNote})
			b.askForPosted(r)
		}
		r.ask(tag)
		b.tend(r)
	}
}

func (r *route) ask(tag int32) {
	if !r.asked[tag] && !r.sightings[tag].none {
		r.asked[tag] = true
		r.say(note{kind: wantNote, tag: tag})
	}
}

func set(tags map[int32]bool, tag int32, member bool) {
	if member {
		tags[tag] = true
	} else {
		delete(tags, tag)
	}
}

func (b *Box) awaits(r *route, tag int32) bool {
	posted := &b.State.Posted
	return posted.First(direct.Key(r.Rank, tag)) != nil || posted.First(direct.Key(direct.Any, tag)) != nil
}

func (b *Box) takeOffer(r *route, n *note) error {
	if b.closing || b.revoked {
		return nil
	}
	message := n.describe(r.Rank)
	q := b.State.Match(r.Rank, n.tag)
	if q != nil && q.Tag == direct.Any && !n.first {
		q = nil
	}
	if q != nil {
		b.State.Unpost(q)
	}
	answer := note{kind: passNote, noteBody: noteBody{id: n.id}}
	answer.wantsTag, answer.wantsAny = b.awaits(r, n.tag), b.awaits(r, direct.Any) || !n.first && r.asked[direct.Any]
	set(r.asked, n.tag, answer.wantsTag)
	set(r.asked, direct.Any, answer.wantsAny)
	if q != nil {
		r.forgetSighting(n.tag)
		return b.pull(r, q, &message, 0, answer)
	}
	if r.say(answer); r.Paused {
		if r.sightings[n.tag] = (sighting{Status: message}); n.first {
			r.sightings[direct.Any] = sighting{Status: message}
		}
	}
	return nil
}

// forgetSighting follows the coming of a message, which may be the one that was sighted.
func (r *route) forgetSighting(tag int32) {
	if len(r.sightings) > 0 {
		if delete(r.sightings, tag); r.sightings[direct.Any].Tag == tag {
			delete(r.sightings, direct.Any)
		}
	}
}

func (r *route) takeNone(tag int32) {
	if delete(r.asked, tag); r.Paused {
		r.sightings[tag] = sighting{none: true}
	}
}

// The rest is the sender's part.

func (b *Box) takePause(r *route) {
	if b.Suffered++; b.OnPause != nil {
		b.OnPause(int(r.Rank), false)
	}
	r.stopped = true
	r.reviewWanted()
}

func (r *route) reviewWanted() {
	r.ready.Clear()
	for tag := range r.wanted {
		r.ready.Push(tag)
	}
}

func (b *Box) setWanted(r *route, tag int32, wanted bool) {
	if r.wanted == nil {
		r.wanted = map[int32]bool{}
	}
	if set(r.wanted, tag, wanted); wanted && r.stopped && (b.closing || b.firstSend(r, tag) != nil) {
		r.ready.Push(tag)
	}
}

// offer comes only once the queue's first message has no credit, since it would else leave anyway.
func (b *Box) offer(r *route) {
	first := b.firstSend(r, direct.Any)
	if r.Credit >= r.cost(first) {
		return
	}
	if r.wanted[direct.Any] {
		r.offered = first
	}
	for r.offered == nil && !r.ready.Empty() {
		tag := r.ready.Pop()
		if !r.wanted[tag] {
			continue
		}
		if r.offered = b.firstSend(r, tag); r.offered == nil && b.closing {
			delete(r.wanted, tag)
			r.say(note{kind: noneNote, tag: tag})
		}
	}
	if r.offered != nil {
		envelope := envelopeOf(offerNote, r.offered)
		envelope.first = r.offered == first
		r.say(envelope)
	}
}
