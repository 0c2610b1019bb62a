package transfer

import (
	"sync/atomic"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
)

const (
	// The longest messages that travel at once. A longer one gains more from a window's fewer or
	// overlapping copies than it loses by waiting for its receiver's answer.
	shortInRings = 32 << 10
	shortOnWires = ring.MaxPayload
	// pokeAfter takes the place of nudgeAfter over a wire.
	pokeAfter = 250 * time.Microsecond
)

// Mailway carries a mailbox's traffic with one rank: records on one link, and the windows of long
// payloads on one for each direction, made on first use. It is a mailbox.Carrier. The mailbox's
// lock covers it and the rings of its first link.
type Mailway struct {
	endpoint *Endpoint
	caller   *Caller // who has the mailbox's lock
	to       Target
	context  uint64
	crowded  bool

	letters           *Link
	inbound, outbound *Link

	// Over a wire.
	collected, unread []byte
	gone              bool // as Poll has seen it

	reserved  ring.Envelope
	wrote     bool          // since the last Flush
	stalledAt time.Duration // since when the peer has been awaited, or 0
	patience  time.Duration
	traffic   uint64 // in the rings, as Press last saw it; the direct entry adds to it too
}

// OpenMailway never waits for the peer. The ranks in the target name the channel, so that the peer
// learns who knocks.
func (e *Endpoint) OpenMailway(caller *Caller, to Target, context uint64, crowded bool) (*Mailway, error) {
	link, err := e.Connect(*caller, to, provider.Key{Context: context, Use: provider.Letters, Send: int32(to.From), Receive: int32(to.Rank)})
	return &Mailway{endpoint: e, caller: caller, to: to, context: context, crowded: crowded, letters: link}, err
}

// Rings returns the link of the records, or nil if they go over a wire, and the longest short message.
func (m *Mailway) Rings() (*direct.Link, uintptr) {
	if m.letters.Relayed != nil {
		return nil, shortOnWires
	}
	return m.letters.State, shortInRings
}

// Letters returns the link of the records, to ask it what has become of the peer.
func (m *Mailway) Letters() *Link { return m.letters }

// Reserve returns where to put a record's payload, unless there is no room. Publish must follow.
func (m *Mailway) Reserve(shape ring.Shape, tag uint64) (payload uintptr, ok bool) {
	m.reserved = ring.Envelope{Shape: shape, Tag: tag}
	if channel := m.letters.Relayed; channel != nil {
		channel.Wire().Lock()
		return offheap.Address(channel.Write(shape, tag, direct.IsShort(tag))), true
	}
	payload = m.letters.State.Ring.Reserve(shape.Bytes())
	return payload, payload != 0
}

// Publish queues the record that was reserved.
func (m *Mailway) Publish() {
	if direct.IsShort(m.reserved.Tag) { // a long message counts as its window
		m.letters.State.Sent.Add(m.reserved.Shape.Bytes())
	}
	if m.wrote = true; m.letters.Relayed != nil {
		m.letters.Relayed.Wire().Unlock()
	} else {
		m.letters.State.Ring.Publish(m.reserved.Shape, 0, m.reserved.Tag)
	}
}

// Flush starts what was published. insists tells the peer's helper that this end is stuck unless it reads.
func (m *Mailway) Flush(insists bool) {
	if channel := m.letters.Relayed; channel == nil {
		// Any store would take the line from a peer that polls it.
		if unsent := &m.letters.State.Ring.Status().Unsent; insists != (*unsent != 0) {
			offheap.Publish32(unsent, *unsent^1)
		}
	} else if m.wrote {
		channel.Wire().Lock()
		channel.Push(m.caller.ID())
		channel.Wire().Unlock()
	}
	if !m.wrote {
		return
	}
	if m.wrote, m.stalledAt = false, 0; m.caller.Token == 0 { // the helper passes the turn, since both programs may be away
		m.wakePeer(false)
	}
}

// Written reports whether the short messages that were published will arrive even if this end closes.
func (m *Mailway) Written() bool {
	channel := m.letters.Relayed
	if channel == nil {
		return true
	}
	channel.Wire().Lock()
	defer channel.Wire().Unlock()
	return channel.Written()
}

// Poll looks for records. If it reports that the peer is gone, Peek has all that are left.
func (m *Mailway) Poll() (moved, gone bool) {
	channel := m.letters.Relayed
	if channel == nil {
		return false, m.letters.Gone()
	}
	if len(m.unread) > 0 {
		return false, false
	}
	channel.Wire().Lock()
	defer channel.Wire().Unlock()
	if m.collected = channel.Collect(m.collected); len(m.collected) == 0 {
		moved = channel.Advance(m.caller.ID())
		m.collected = channel.Collect(m.collected)
	}
	m.unread, m.gone = m.collected, channel.Gone()
	return moved, m.gone
}

// Peek returns the next record, if there is one.
func (m *Mailway) Peek() (envelope ring.Envelope, payload uintptr, ok bool) {
	if len(m.unread) > 0 {
		envelope, bytes, _ := relay.NextLetter(m.unread)
		return envelope, offheap.Address(bytes), true
	}
	pair := &m.letters.State.Ring
	if frame := pair.Peek(); frame != nil {
		return frame.Envelope(), pair.Payload(frame), true
	}
	return envelope, 0, false
}

// Release is done with the record that Peek gave.
func (m *Mailway) Release(bytes uintptr) {
	if len(m.unread) > 0 {
		_, _, m.unread = relay.NextLetter(m.unread)
		return
	}
	pair := &m.letters.State.Ring
	pair.Release(bytes)
	pair.PeerBell().Ring()
}

// Died reports whether the peer is known to have ended without closing its side.
func (m *Mailway) Died() bool {
	died := m.to.Peer.Fate() == control.Died
	channel := m.letters.Relayed
	if channel == nil {
		return died && atomic.LoadUint32(&m.letters.State.Ring.PeerStatus().Closed) == 0
	}
	if !died && !m.gone { // each send asks
		return false
	}
	channel.Wire().Lock()
	defer channel.Wire().Unlock()
	fate, _ := channel.Fate()
	return fate == control.Died || !channel.Gone()
}

// Beckons reports whether a record waits in the rings, and whether the peer insists on its being
// read. While the mailbox's owner runs, these are hints.
func (m *Mailway) Beckons() (arrived, insists bool) {
	pair := &m.letters.State.Ring
	return pair.Peek() != nil, atomic.LoadUint32(&pair.PeerStatus().Unsent) != 0
}

// Press follows each pass. It wakes the helper of a peer that is awaited and does not move, at
// doubling intervals, until that helper would have looked by itself.
func (m *Mailway) Press(awaited, moved bool) {
	traffic := m.letters.State.Ring.Traffic()
	if _, insists := m.Beckons(); moved || traffic != m.traffic || !awaited && !insists {
		m.stalledAt, m.traffic = 0, traffic
		return
	}
	switch {
	case m.stalledAt == 0:
		if m.stalledAt, m.patience = Now(), nudgeAfter; m.letters.Relayed != nil {
			m.patience = pokeAfter
		}
	case m.patience < helperRound && Now()-m.stalledAt > m.patience:
		m.wakePeer(m.patience > nudgeAttendedAfter)
		m.patience *= 2
	}
}

func (m *Mailway) wakePeer(evenIfAttended bool) {
	if m.letters.Relayed != nil {
		if !m.to.Route.Borrowed() {
			m.to.Peer.Poke()
		}
	} else if bell := m.letters.State.Ring.PeerBell(); evenIfAttended || !bell.Attended() {
		bell.Nudge()
	}
}

// Close ends the records too. Both directions must be withdrawn.
func (m *Mailway) Close() {
	if m.letters.Lock(Caller{}) {
		m.letters.Close(*m.caller)
	}
}

// Stranded returns why the caller would wait for the peer in vain, or nil.
func (m *Mailway) Stranded(c Caller) error {
	m.letters.Lock(Caller{})
	defer m.letters.Unlock(Caller{})
	return m.letters.Stranded(c)
}
