package relay

import (
	"cmp"
	"fmt"
	"slices"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/fifo"
	"pmr/core/internal/provider"
)

// Channel is one end of a link over a wire. It exists from when either end asks for it until both
// have closed it.
type Channel struct {
	wire  *Wire
	key   provider.Key
	state *direct.Link // nil until the program asks for the channel, and once it is closed

	number                 uint32
	numbered               bool // the peer has been sent the number
	peerOpened, peerClosed bool
	closed                 bool

	sender
	receiver
	letters
	served
	registrations map[*direct.Window][]placement
}

func (w *Wire) channel(key provider.Key) *Channel {
	c := w.channels[key]
	if c == nil {
		c = &Channel{wire: w, key: key}
		if c.credit = fullCredit; key.Use == provider.Accesses {
			c.credit = servedCredit
		}
		c.allowance = c.credit
		w.channels[key] = c
	}
	return c
}

func (c *Channel) unclaimed() bool { return c.state == nil && c.sink == nil && !c.closed }

// Begin opens the wire, unless it was. It never waits for the peer.
func (w *Wire) Begin(t Thread) error {
	if err := w.checkThread(t); err != nil {
		return err
	}
	if w.failure != nil {
		return w.failure
	}
	if w.stream == nil && !w.ended {
		if err := w.open(); err != nil {
			return err
		}
	}
	w.prepare()
	return nil
}

// Attach gives a link's state its channel. It never waits for the peer.
func (w *Wire) Attach(t Thread, key provider.Key, state *direct.Link) (*Channel, error) {
	if err := w.Begin(t); err != nil {
		return nil, err
	}
	c := w.channel(key)
	c.state = state
	c.openShortcut()
	if !w.ended {
		c.introduce()
		w.push()
	}
	return c, nil
}

func (w *Wire) checkThread(t Thread) error { return w.route.Network.CheckThread(t) }

// CheckThread returns why a thread may not use the provider, or nil.
func (n *Network) CheckThread(t Thread) error {
	if n.Permits(t) {
		return nil
	}
	return fault.New(fault.State, "the %s provider can be used only by the thread that made the communicator, at this "+
		"thread level; call from that thread, or ask MPI for MPI_THREAD_MULTIPLE", n.Name())
}

func (w *Wire) takeOpen(number uint32, key provider.Key) bool {
	if int(number) == len(w.theirs) {
		w.theirs = append(w.theirs, nil)
	}
	if int(number) >= len(w.theirs) || w.theirs[number] != nil {
		return false
	}
	c := w.channel(key)
	if c.peerOpened {
		return false
	}
	w.theirs[number], c.peerOpened = c, true
	if c.unclaimed() && !w.hub.welcome(w, key) { // the peer must learn that nobody will come
		c.close()
	}
	return true
}

// introduce gives the channel a number, if it has none.
func (c *Channel) introduce() {
	if w := c.wire; !c.numbered {
		if last := len(w.freeNumbers) - 1; last >= 0 {
			c.number, w.freeNumbers = w.freeNumbers[last], w.freeNumbers[:last]
		} else {
			c.number = w.numbers
			w.numbers++
		}
		c.numbered = true
		encodeKey(w.out.reserve(&header{kind: openRecord, channel: c.number, bytes: keyBytes}), c.key)
	}
}

// say queues a record with no payload.
func (c *Channel) say(kind kind, total uint64) {
	if w := c.wire; !w.ended && !w.ending && !c.closed {
		c.introduce()
		w.out.reserve(&header{kind: kind, channel: c.number, total: total})
	}
}

// Wire returns the channel's wire. It needs no lock.
func (c *Channel) Wire() *Wire { return c.wire }

// Advance advances the whole wire.
func (c *Channel) Advance(t Thread) bool { return c.wire.Advance(t) }

// Push writes what the wire has queued.
func (c *Channel) Push(t Thread) {
	if w := c.wire; len(w.sending) > 0 || w.mustRepay || w.out.backlog() > 0 {
		w.Push(t)
	}
}

// Gone reports whether the peer has written its last record.
func (c *Channel) Gone() bool { return c.peerClosed || c.wire.ended }

// Fate says how the peer is gone, and why if there is more to say: that reads on from "that rank".
func (c *Channel) Fate() (control.Fate, error) {
	if c.peerClosed || !c.wire.ended {
		return control.Alive, nil
	}
	return c.wire.fate, c.wire.cause
}

// Stranded returns why this thread would wait in vain, or nil.
func (c *Channel) Stranded(t Thread) error {
	w := c.wire
	if !w.worked && !w.ended {
		if err := cmp.Or(w.peer.Trouble(), w.hub.node.Failure()); err != nil {
			return err
		}
	}
	return w.checkThread(t)
}

// Abandon gives up the sends that cannot be flushed. Half of one may be written, so the wire ends.
func (c *Channel) Abandon(cause error) {
	c.wire.end(control.Died, fmt.Errorf("is out of reach: %w", cause))
}

// Close ends the channel. Its windows must be disowned.
func (c *Channel) Close(t Thread) {
	if c.wire.HasMail() && c.wire.Permits(t) && !c.wire.ended {
		c.wire.prepare() // letters go first
	}
	if c.state != nil {
		c.state.Shortcut.Shut()
	}
	c.Shut()
	c.wire.Push(t)
}

func (c *Channel) close() {
	w := c.wire
	if c.parcelEnd > w.out.written {
		w.out.returnLoans()
	}
	if c.say(closeRecord, 0); c.numbered {
		w.freeNumbers = append(w.freeNumbers, c.number)
	}
	c.setStreaming(false)
	c.setPromised(false)
	c.closed, c.state, c.inbox, c.spares, c.taken = true, nil, fifo.Queue[message]{}, nil, nil
	c.arrived = nil
	c.dropSink()
	w.sending = slices.DeleteFunc(w.sending, func(other *Channel) bool { return other == c })
	if c.Gone() {
		delete(w.channels, c.key)
	}
}

func (c *Channel) takeClose() {
	if c.peerClosed = true; c.closed {
		delete(c.wire.channels, c.key)
	}
	c.setPromised(false)
	c.orphan()
}

// orphan ends the windows that a peer which is gone leaves waiting.
func (c *Channel) orphan() {
	if c.state != nil {
		c.discardSends()
		c.deliver()
	}
	if c.sink != nil {
		c.sink.End()
	}
}
