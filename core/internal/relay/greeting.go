package relay

import (
	"fmt"
	"sync/atomic"

	"pmr/core/internal/control"
	"pmr/core/internal/provider"
)

const greetingTopic = "wire"

// greeting is what the ends of a wire tell each other on the control plane.
type greeting struct {
	Network   string
	Offer     []byte // the other end may not yet have read it
	Stage     stage
	Handshake []byte   // when opened
	Cause     string   // when broken
	Key       *keyNote `json:",omitempty"`
}

type stage int

const (
	opened    stage = iota // the other end can connect
	connected              // the other end can write
	delivered              // closed, with its end record on the way
	stopped                // closed, with nothing on the way
	broken
	aboutKey
)

// mail is what other goroutines leave for whoever advances a wire next.
type mail struct {
	greetings []greeting
	letters   [][]byte
}

func (h *Hub) takeGreeting(from *control.Peer, g greeting, _ int) {
	h.mu.Lock()
	network := h.networks[g.Network]
	w := h.wires[wireID{from, network}]
	if w == nil && network != nil && (g.Stage == opened || g.Stage == broken) {
		w = h.wireLocked(from, Route{network, g.Offer})
	}
	h.mu.Unlock()
	if w != nil {
		w.post(func(m *mail) { m.greetings = append(m.greetings, g) })
	}
}

func (w *Wire) post(add func(*mail)) {
	w.mailMu.Lock()
	add(&w.mail)
	w.hasMail.Store(true)
	w.mailMu.Unlock()
	w.hub.bell.Ring()
	w.hub.bell.Nudge()
	w.hub.Alarm.Now()
}

// HasMail reports whether the wire should be advanced soon, though it may be idle. It needs no lock.
func (w *Wire) HasMail() bool { return w.hasMail.Load() }

var chatter atomic.Uint64

// Chatter counts the control plane's letters that have entered or left a wire. They move it, but none of the program's data.
func Chatter() uint64 { return chatter.Load() }

func (w *Wire) readMail() {
	w.mailMu.Lock()
	m := w.mail
	w.mail = mail{}
	w.hasMail.Store(false)
	w.mailMu.Unlock()
	for _, g := range m.greetings {
		if !w.ended {
			w.answer(g)
		}
	}
	chatter.Add(uint64(len(m.letters)))
	for _, letter := range m.letters {
		if !w.ended && !w.ending {
			copy(w.out.reserve(&header{kind: letterRecord, bytes: uint64(len(letter))}), letter)
		}
	}
}

// open makes the provider's end. A failure ends the wire, unless the peer could not even be told.
func (w *Wire) open() error {
	if w.peerFate() != control.Alive {
		w.end(w.peerFate(), w.peer.Cause())
		return nil
	}
	network := w.route.Network
	stream, err := network.Open(w.peer, w.route.Offer)
	if err != nil {
		if w.greet(greeting{Stage: broken, Cause: err.Error()}) == nil {
			w.failure = err
			w.end(control.Died, fmt.Errorf("is out of reach: %w", err))
		}
		return err
	}
	if w.route.Borrowed() {
		w.readable, w.writable = true, true
	} else if err := w.greet(greeting{Stage: opened, Handshake: stream.Handshake()}); err != nil {
		stream.Close()
		return err
	}
	w.stream, w.stage = stream, make([]byte, max(network.traits.ReadAhead, maxLetter)+2*headerBytes)
	w.waker, _ = stream.(provider.Waker)
	w.flusher, _ = stream.(provider.Flusher)
	w.watchable, _ = stream.(Watchable)
	if w.latch != nil {
		w.shortcut = stream.(provider.Shortcutter).Shortcut()
	}
	if network.traits.FetchFrom > 0 {
		w.fetcher, _ = stream.(provider.Fetcher)
	}
	return nil
}

// greet can fail only while there is no control socket to the peer, and so only the first time.
func (w *Wire) greet(g greeting) error {
	if w.route.Borrowed() {
		return nil
	}
	g.Network, g.Offer = w.route.Network.Name(), w.route.Network.Offer()
	return w.peer.Send(greetingTopic, g, control.NoFile)
}

func (w *Wire) answer(g greeting) {
	switch g.Stage {
	case opened:
		if w.readable || w.breakage != nil {
			return
		}
		if err := w.stream.Connect(g.Handshake); err != nil {
			w.fail(err)
			return
		}
		w.readable = true
		_ = w.greet(greeting{Stage: connected})
	case connected:
		w.writable = w.readable
	case delivered:
		w.peerEnd, w.endComes = control.Left, w.readable
	case stopped:
		w.peerEnd = control.Left
	case aboutKey:
		w.takeKeyNote(g.Key)
	case broken:
		w.peerEnd, w.peerCause = control.Died, fmt.Errorf("has given up its %s connection to this one: %s", g.Network, g.Cause)
	}
}
