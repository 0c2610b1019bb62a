package relay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
)

const (
	// pokeAfter is how long a peer that could help may stay away before its helper is woken.
	// The pauses then double, up to lastPoke; by then that helper looks by itself.
	pokeAfter = 250 * time.Microsecond
	lastPoke  = 100 * time.Millisecond
	// doubtedPatience limits the wait for a doubted peer at the end, so that a timeout ends its job.
	doubtedPatience = 2 * time.Second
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
	finishing fifo[finishing]
	sending   []*Channel // that have sends to put in the outbox
	owing     []*Channel // whose credit goes with the next write
	mustRepay bool       // the peer may be waiting for it
	fetching  []*Channel

	stalledAt time.Time
	pokeAt    time.Duration // after stalledAt
	used      bool          // by the program, since the helper last asked
	polled    bool          // since the last sweep

	doubted    bool         // a collective with the peer has failed, so it may be stuck
	lastMove   time.Time    // while ending
	ending     bool         // our end record is queued
	endComes   bool         // the peer has closed, but its end record is sure to arrive
	peerEnd    control.Fate // as the peer has said it
	peerCause  error
	writeError error
	failure    error // of this process, as it opened the wire
	ended      bool
	fate       control.Fate // once ended
	cause      error        // reads on from "that rank"

	hasMail atomic.Bool
	mailMu  sync.Mutex
	mail    mail
}

// Uses reports whether the wire is one of a network's. It needs no lock.
func (w *Wire) Uses(n *Network) bool { return w.route.Network == n }

// Permits reports whether a thread may use the provider. It needs no lock.
func (w *Wire) Permits(t Thread) bool {
	switch n := w.route.Network; n.traits.Callers {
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
	moved := !w.polled && (idleToo || w.Busy() || w.HasMail()) && w.Advance(t)
	w.polled = false
	return moved
}

// Busy reports whether something is under way that needs this end, or the other, to go on.
func (w *Wire) Busy() bool {
	return w.out.backlog() > 0 || len(w.sending) > 0 || len(w.fetching) > 0 || w.payloadLeft > 0 || w.streaming > 0 || w.promised > 0 ||
		w.flusher != nil && w.flusher.Flushing()
}

// Advance takes every step that is possible with one read, and reports whether there was one.
func (w *Wire) Advance(t Thread) bool {
	if w.ended || !w.Permits(t) {
		return false
	}
	w.used, w.polled = w.used || t != 0, t != 0
	// Read first: all that the peer said and wrote before is then visible below.
	fate := w.peer.Fate()
	moved := w.prepare()
	if w.ended {
		return true
	}
	if w.readable && w.read() {
		moved = true
	} else if w.giveUp(fate) {
		return true
	}
	if len(w.fetching) > 0 && w.pollFetches() {
		moved = true
	}
	if w.push() || moved {
		w.pokeAt = 0
		w.hub.bell.Ring() // another thread may sleep on what has moved
		return true
	}
	if w.Busy() || w.ending {
		w.askForHelp()
	}
	return false
}

// Push writes what is queued, for as long as the wire takes all of it, and reads nothing.
func (w *Wire) Push(t Thread) {
	if !w.ended && w.Permits(t) {
		w.prepare()
		for w.push() && w.out.backlog() == 0 && len(w.sending) > 0 {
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

// giveUp ends a wire with nothing to read, if nothing more can come.
func (w *Wire) giveUp(fate control.Fate) bool {
	switch {
	case w.endComes:
		return false
	case w.peerEnd != control.Alive:
		w.end(w.peerEnd, w.peerCause)
	case fate != control.Alive:
		w.end(fate, w.peer.Cause())
	case w.writeError != nil:
		w.fail(w.writeError)
	default:
		return false
	}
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

// fail ends the wire on an error of the provider's or the peer's.
func (w *Wire) fail(err error) {
	switch {
	case errors.Is(err, io.EOF) && w.route.Borrowed(): // its library ends the job when a rank dies
		w.end(control.Left, nil)
	case errors.Is(err, io.EOF):
		w.end(control.Died, nil)
	default:
		w.end(control.Died, fmt.Errorf("died, or %s no longer reaches it: %w", w.route.Network.Name(), err))
	}
}

// end closes the provider's end. What has arrived can still be received.
func (w *Wire) end(fate control.Fate, cause error) {
	if w.ended {
		return
	}
	w.ended, w.fate, w.cause = true, fate, cause
	switch {
	case w.peerEnd != control.Alive || w.stream == nil:
	case fate == control.Died:
		_ = w.greet(greeting{Stage: broken, Cause: cmp.Or(errors.Unwrap(cause), cause, io.EOF).Error()})
	case w.ending && w.out.backlog() == 0 && !w.sawEnd:
		_ = w.greet(greeting{Stage: delivered})
	default:
		_ = w.greet(greeting{Stage: stopped})
	}
	if w.stream != nil {
		w.stream.Close()
	}
	w.stream, w.waker, w.flusher, w.fetcher, w.readable, w.writable = nil, nil, nil, nil, false, false
	w.out, w.reader, w.owing, w.fetching = outbox{}, reader{}, nil, nil
	for _, f := range w.finishing.items() {
		if fate == control.Died && !f.channel.peerClosed {
			f.window.Fault = fault.PeerFailed
		}
		f.complete()
	}
	w.finishing = fifo[finishing]{}
	for _, c := range w.channels {
		c.fetched = nil
		c.orphan()
	}
	w.sending = nil
	w.hub.bell.Ring()
}

// Finish begins or continues to end the wire, whose channels are closed. It answers Finished once
// the peer has all that was written, or is gone.
func (w *Wire) Finish(t Thread) direct.Progress {
	moved := false
	if w.stream != nil && w.Permits(t) {
		if w.prepare(); !w.ending && !w.ended && w.writable {
			w.ending, w.lastMove = true, time.Now()
			w.out.reserve(&header{kind: endRecord})
		}
		moved = w.Advance(t)
	}
	switch {
	case w.ended:
	case !w.ending || !w.Permits(t) || w.out.backlog() == 0 && w.stream.Delivered():
		w.end(control.Left, nil)
	case moved:
		w.lastMove = time.Now()
		return direct.Moved
	case w.doubted && time.Since(w.lastMove) > doubtedPatience:
		w.end(control.Died, errors.New("it did not answer, and this rank has ended"))
	default:
		return direct.Stalled
	}
	return direct.Finished
}

// Release closes the channels of a context that the peer has opened and the program never asked for.
func (w *Wire) Release(t Thread, context uint64) {
	closed := false
	for key, c := range w.channels {
		if key.Context == context && c.state == nil && !c.closed {
			c.close()
			closed = true
		}
	}
	if closed {
		w.Push(t)
	}
}
