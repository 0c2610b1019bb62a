package relay

import (
	"slices"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
)

// Where the network can, a long message is announced, and its receiver fetches it from the sender's buffer.

// placement is a window's registration at one address. A halo moves its windows between several.
type placement struct {
	address uintptr
	provider.Registration
}

// registration returns that of the memory where the window lies now, or nil.
func (c *Channel) registration(w *direct.Window) provider.Registration {
	for _, p := range c.registrations[w] {
		if p.address == w.Address {
			return p.Registration
		}
	}
	return nil
}

// Adopt ties a window to the channel, and registers its memory if messages could be fetched from or
// into it. It may be repeated once the window has moved.
func (c *Channel) Adopt(w *direct.Window) error {
	wire := c.wire
	w.Tie(c.state, direct.Source{})
	if wire.fetcher == nil || !w.Plain() || w.Bytes < wire.route.Network.traits.FetchFrom || c.registration(w) != nil {
		return nil
	}
	registration, err := wire.fetcher.Register(w.Address, w.Bytes, w.Receives)
	if registration == nil || err != nil {
		return err
	}
	if c.registrations == nil {
		c.registrations = map[*direct.Window][]placement{}
	}
	c.registrations[w] = append(c.registrations[w], placement{w.Address, registration})
	return nil
}

// Disown ends the registrations of a window that is neither being sent nor fetched.
func (c *Channel) Disown(w *direct.Window) { c.Vacate(w, 0, ^uintptr(0)) }

// Vacate ends a window's registrations at the addresses from low up to high, which are not in use.
func (c *Channel) Vacate(w *direct.Window, low, high uintptr) {
	kept := slices.DeleteFunc(c.registrations[w], func(p placement) bool {
		within := low <= p.address && p.address < high
		if within {
			p.Close()
		}
		return within
	})
	if len(kept) > 0 {
		c.registrations[w] = kept
	} else {
		delete(c.registrations, w)
	}
}

// Fetches returns the receive that the network may be writing to, or nil.
func (c *Channel) Fetches() *direct.Window { return c.fetched }

// announce offers a send to its receiver in place of a first data record, and reports whether it did.
func (c *Channel) announce(w *direct.Window, h *header) bool {
	registration := c.registration(w)
	if registration == nil || c.begun || c.refused || c.draining > 0 || w.Length < c.wire.route.Network.traits.FetchFrom {
		return false
	}
	h.kind, h.bytes = announceRecord, sourceBytes
	encodeSource(c.wire.out.reserve(h), registration.Source())
	c.credit, c.announced, c.saidQueued = c.credit-messageCost, true, false
	return true
}

func (c *Channel) takeAnswer(taken bool) bool {
	switch {
	case c.closed:
	case !c.announced:
		return false
	case taken:
		c.finishSend()
	default:
		c.announced, c.refused = false, true
	}
	return true
}

// awaitsAnswer reports whether the peer has announced a message, and so must send no other.
func (c *Channel) awaitsAnswer() bool {
	return c.fetched != nil || c.inbox.Len() > 0 && c.inbox.Last().announced
}

func (c *Channel) takeAnnouncement(h *header, source provider.Source) bool {
	if !c.key.Use.CarriesWindows() || c.unannounced > 0 || c.awaitsAnswer() || !c.charge(messageCost) {
		return false
	}
	if c.setPromised(false); !c.closed {
		c.inbox.Push(message{envelope: h.envelope(), source: source, announced: true})
	}
	if c.state != nil {
		c.deliver()
	}
	return true
}

// answer deals with an announcement that has met a receive.
func (c *Channel) answer(m *message) {
	wire, w := c.wire, c.state.NextReceive()
	switch target := c.registration(w); {
	case c.Gone():
	case !w.Accepts(m.envelope):
		c.state.CompleteReceive()
		c.reply(takenRecord)
	case target == nil:
		c.reply(refuseRecord)
	default:
		wire.fetcher.Fetch(target, m.source, w.Length)
		c.fetched, wire.fetching = w, append(wire.fetching, c)
	}
}

func (c *Channel) reply(answer kind) {
	c.say(answer, 0)
	c.owe(messageCost)
	c.setPromised(c.promised || answer == refuseRecord)
}

// Fetching reports whether a fetch is under way.
func (w *Wire) Fetching() bool { return len(w.fetching) > 0 }

// pollFetches reports whether any has ended.
func (w *Wire) pollFetches() bool {
	before, running := len(w.fetching), w.fetching[:0]
	for _, c := range w.fetching {
		done, err := w.fetcher.Fetched(c.registration(c.fetched))
		if err != nil {
			w.fail(err)
			return true
		}
		if !done {
			running = append(running, c)
			continue
		}
		if c.fetched.Moved = c.fetched.Length; c.peerClosed { // the sender gave its buffer up meanwhile
			c.fetched.Fault = fault.PeerFailed
		}
		c.fetched = nil
		c.state.CompleteReceive()
		c.reply(takenRecord)
		c.deliver()
	}
	w.fetching = running
	return len(running) < before
}
