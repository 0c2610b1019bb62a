package mailbox

import (
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
)

// Close takes no more messages, and frees every request but the sends that are pending. Those go
// on in Advance, from the program's buffers until they are detached.
func (b *Box) Close() {
	b.closing = true
	for _, r := range b.routes {
		b.closeRoute(r)
	}
	for q := range b.State.Requests {
		switch {
		case q.Stage == direct.Announced:
			b.Urge(q)
		case q.Receives && q.Stage == direct.Queued:
			b.State.Unpost(q)
			b.Release(q)
		case q.Stage == direct.Ended:
			b.Release(q)
		}
	}
	b.dropLetters()
}

func (b *Box) dropLetters() {
	for l := b.firstLetter(direct.Any, direct.Any); l != nil; l = b.firstLetter(direct.Any, direct.Any) {
		b.unstore(l)
		b.freeLetter(l)
	}
}

func (b *Box) closeRoute(r *route) {
	b.dropInbound(r)
	b.unpause(r)
	if r.say(note{kind: deafNote}); r.revoked {
		b.takeDeaf(r)
	}
	r.reviewWanted()
	b.write(r)
	b.tend(r)
}

func (b *Box) dropInbound(r *route) {
	if r.carrier == nil {
		return
	}
	var windows []*direct.Window
	for _, f := range r.inbound.Items() {
		windows = append(windows, f.window)
	}
	r.carrier.Withdraw(true, windows)
	for !r.inbound.Empty() {
		f := r.inbound.Pop()
		if !f.window.Complete {
			f.window.Fault = fault.PeerFailed
		}
		b.land(f)
	}
}

// depart follows a rank's last record. Payloads that are moving end by themselves.
func (b *Box) depart(r *route) {
	if !r.gone {
		b.pool.promised.Add(-b.overshoot())
	}
	r.gone, r.ended = true, true
	r.notes.Clear()
	b.unpause(r)
	b.takeDeaf(r)
	b.dropLost(r)
}

// dropLost frees the last letters of a rank that is gone, as far as their payloads went with it. One
// that precedes a whole letter stays to fail its receive, which would else get a later message unawares.
func (b *Box) dropLost(r *route) {
	const list = 1 // of one source, with any tag
	var last []*letter
	for n := b.State.Stored.First(direct.Key(r.Rank, direct.Any)); n != nil; n = b.State.Stored.After(n) {
		if l := letterInList(n, list); l.place == atSender || l.place == lost {
			last = append(last, l)
		} else {
			last = last[:0]
		}
	}
	for _, l := range last {
		b.unstore(l)
		b.freeLetter(l)
	}
}

// giveUp closes a route at once. The rank finds this one gone.
func (b *Box) giveUp(r *route, cause error) {
	if r.carrier == nil {
		return
	}
	b.dropInbound(r)
	b.dropOutbound(r)
	r.carrier.Close()
	r.carrier, r.Link, r.failure = nil, nil, cause
	b.depart(r)
}

func (b *Box) dropOutbound(r *route) {
	if r.carrier == nil {
		return
	}
	var windows []*direct.Window
	for _, q := range r.outbound.Items() {
		windows = append(windows, q.Window)
	}
	r.carrier.Withdraw(false, windows)
	for !r.outbound.Empty() {
		q := r.outbound.Pop()
		b.endSend(r, q, q.Window.Fault)
	}
}

// Revoke ends every request and empties the pool of this mailbox's letters. None can follow.
func (b *Box) Revoke() {
	b.revoked = true
	for _, r := range b.routes {
		b.revokeRoute(r)
	}
	for q := range b.State.Requests {
		if q.Receives && q.Stage == direct.Queued {
			b.State.Unpost(q)
			q.Stage, q.Fault = direct.Ended, fault.Revoked
		}
	}
	b.dropLetters()
}

// Revoked reports whether Revoke was called. Without the lock, it is a hint.
func (b *Box) Revoked() bool { return b.revoked }

func (b *Box) revokeRoute(r *route) {
	r.say(note{kind: revokedNote})
	b.unpause(r)
	b.abandonRoute(r)
	b.dropOutbound(r)
	b.tend(r)
}

// Abandon ends the sends that have not begun to move and the receives that have. No sends can follow.
func (b *Box) Abandon() {
	for _, r := range b.routes {
		b.abandonRoute(r)
		b.tend(r)
	}
}

func (b *Box) abandonRoute(r *route) {
	for _, tag := range [...]int32{direct.Any, announcedTag} {
		for q := b.firstSend(r, tag); q != nil; q = b.firstSend(r, tag) {
			b.endSend(r, q, fault.Revoked)
		}
	}
	r.deaf, r.offered = true, nil
	b.dropInbound(r)
}

// Delivered closes the routes of a closed mailbox that have nothing left to send, and reports whether all are.
func (b *Box) Delivered() bool {
	all := true
	for _, r := range b.routes {
		if r.carrier != nil && r.delivered() {
			b.giveUp(r, nil)
			b.tend(r)
		}
		all = all && r.carrier == nil
	}
	return all
}

// Receivers lists the ranks that some send still waits for.
func (b *Box) Receivers() (ranks []int) {
	for _, r := range b.routes {
		if r.carrier != nil && !r.delivered() {
			ranks = append(ranks, int(r.Rank))
		}
	}
	return ranks
}

func (r *route) delivered() bool {
	return r.queued == 0 && r.announced == 0 && r.outbound.Empty() && (r.deaf || r.carrier.Written())
}

// Free follows Close, and drops what is not yet delivered.
func (b *Box) Free() {
	for _, r := range b.routes {
		b.giveUp(r, nil)
		routePool.Put(uintptr(unsafe.Pointer(r.Route)))
	}
	for q := range b.State.Requests {
		b.Release(q)
	}
	b.State.Shed(0)
	b.State.Posted.Fit()
	b.sends.Fit()
	b.charge(b.unfetched.Fit())
	b.copiesPool.Trim()
	b.pool.Trim()
	b.memory.Unmap()
	statePool.Put(uintptr(unsafe.Pointer(b.State)))
}
