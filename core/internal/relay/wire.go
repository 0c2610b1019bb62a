package relay

import (
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fifo"
	"pmr/core/internal/provider"
)

const (
	// pokeAfter is how long a peer that could help may stay away before its helper is woken.
	// The pauses then double, up to lastPoke; by then that helper looks by itself.
	pokeAfter = 250 * time.Microsecond
	lastPoke  = 100 * time.Millisecond
)

// Wire is this end of the stream to one peer. Its lock covers its channels and their windows too.
// Unless they say otherwise, the methods of both need it.
type Wire struct {
	mu    sync.Mutex
	latch *direct.Latch // the rest of the lock, if the direct entry can use the wire
	hub   *Hub
	peer  *control.Peer
	route Route

	stream             provider.Wire // nil until it is open, and after the end
	waker              provider.Waker
	flusher            provider.Flusher
	fetcher            provider.Fetcher
	shortcut           provider.Shortcut
	directHeader       [headerBytes]byte
	readable, writable bool

	channels    map[provider.Key]*Channel
	theirs      []*Channel // by the peer's numbers
	numbers     uint32     // that we have ever given
	freeNumbers []uint32

	reader
	out       outbox
	finishing fifo.Queue[finishing]
	sending   []*Channel // that have sends to put in the outbox
	owing     []*Channel // whose credit goes with the next write
	mustRepay bool       // the peer may be waiting for it
	fetching  []*Channel
	rdma      transferQueue

	stalledAt time.Time
	pokeAt    time.Duration // after stalledAt
	used      bool          // by the program, since the helper last asked
	polled    bool          // since the last sweep

	closing
	serving
	tending

	hasMail atomic.Bool
	mailMu  sync.Mutex
	mail    mail
}

// Peer returns the other end. It needs no lock.
func (w *Wire) Peer() *control.Peer { return w.peer }

// Uses reports whether the wire is one of a network's. It needs no lock.
func (w *Wire) Uses(n *Network) bool { return w.route.Network == n }

// Joins reports whether it is that network's wire to a peer. It needs no lock.
func (w *Wire) Joins(peer *control.Peer, n *Network) bool { return w.peer == peer && w.Uses(n) }

// Permits reports whether a thread may use the provider. It needs no lock.
func (w *Wire) Permits(t Thread) bool { return w.route.Network.Permits(t) }

// Permits reports whether a thread may use the provider.
func (n *Network) Permits(t Thread) bool {
	switch n.traits.Callers {
	case provider.ProgramThreads:
		return t != 0
	case provider.CreatorThread:
		return t == n.creator
	}
	return true
}

// Unused reports whether no thread of the program has read the wire since the last such question.
func (w *Wire) Unused() bool {
	unused := !w.used
	w.used = false
	return unused
}

// Sweep is Advance for a wait that is for something else. It skips a wire that a wait has advanced
// since the last sweep and, unless told otherwise, one that is idle.
func (w *Wire) Sweep(t Thread, idleToo bool) bool {
	moved := !w.polled && (idleToo || w.isLively() || w.Busy() || w.HasMail()) && w.Advance(t)
	w.polled = false
	return moved
}

// Busy reports whether something is under way that needs this end, or the other, to go on.
func (w *Wire) Busy() bool { return w.streamBusy() || w.rdma.live.Len() > 0 }

func (w *Wire) streamBusy() bool {
	return w.out.backlog() > 0 || len(w.sending) > 0 || len(w.fetching) > 0 || w.payloadLeft > 0 || w.streaming > 0 || w.promised > 0 ||
		w.sinkBusy || w.flusher != nil && w.flusher.Flushing()
}

// Advance takes every step that is possible with one read, and reports whether there was one.
func (w *Wire) Advance(t Thread) bool {
	if w.ended || !w.Permits(t) {
		return false
	}
	w.used, w.visited, w.polled = w.used || t != 0, w.visited || t != 0, t != 0
	// Read first: all that the peer said and wrote before is then visible below.
	fate := w.peerFate()
	moved := w.prepare()
	if w.ended {
		return true
	}
	if w.breakage != nil {
		return w.awaitVerdict(fate)
	}
	if fate == control.Died && w.isCutOff() {
		w.end(fate, w.peer.Cause())
		return true
	}
	if w.readable && w.read() {
		moved, w.heard = true, true
	} else if w.giveUp(fate) {
		return true
	}
	if len(w.fetching) > 0 && w.pollFetches() {
		moved = true
	}
	if w.rdma.live.Len() > 0 && w.pollTransfers() {
		moved = true
	}
	if w.push() || moved {
		w.pokeAt = 0
		w.hub.bell.Ring() // another thread may sleep on what has moved
		return true
	}
	if w.streamBusy() || w.rdma.needsPeer() || w.ending {
		w.askForHelp()
	}
	return false
}

// Push writes what is queued, for as long as the wire takes all of it, and reads nothing.
func (w *Wire) Push(t Thread) {
	if !w.ended && w.Permits(t) {
		w.prepare()
		for w.push() && w.out.backlog() == 0 && (len(w.sending) > 0 || w.heldBack) {
		}
	}
}

func (w *Wire) prepare() bool {
	if !w.HasMail() {
		return false
	}
	if w.stream == nil && !w.ended {
		_ = w.open() // it has ended the wire, or the mail stays for another try
	}
	if w.stream == nil && !w.ended {
		return false
	}
	w.readMail()
	return true
}

func (w *Wire) askForHelp() {
	switch {
	case w.route.Borrowed() || w.pokeAt > lastPoke:
	case w.pokeAt == 0:
		w.stalledAt, w.pokeAt = time.Now(), pokeAfter
	case time.Since(w.stalledAt) > w.pokeAt:
		w.peer.Poke()
		w.pokeAt *= 2
	}
}

// Arm has the bell rung when the wire could move, and reports whether it can do that.
func (w *Wire) Arm() bool {
	if w.stream == nil || !w.readable { // the control plane rings
		return true
	}
	return w.waker != nil && w.waker.Arm(w.writable && w.out.backlog() > 0)
}

// Release closes the channels of a context that the peer has opened and the program never asked for.
func (w *Wire) Release(t Thread, context uint64) {
	closed := false
	for key, c := range w.channels {
		if key.Context == context && c.unclaimed() {
			c.close()
			closed = true
		}
	}
	if closed {
		w.Push(t)
	}
}
