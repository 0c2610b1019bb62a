package relay

import (
	"cmp"
	"errors"
	"io"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/fifo"
)

// doubtedPatience limits the wait for a doubted peer at the end, so that a timeout ends its job.
const doubtedPatience = 2 * time.Second

// closing is how a wire ends, or has ended.
type closing struct {
	doubted     bool         // a collective with the peer has failed, so it may be stuck
	lastMove    time.Time    // while ending
	ending      bool         // our end record is queued
	endComes    bool         // the peer has closed, but its end record is sure to arrive
	peerEnd     control.Fate // as the peer has said it
	peerCause   error
	writeError  error
	worked      bool  // something was read
	breakage    error // of the provider, until the wire ends
	brokenAt    time.Time
	suspected   bool // the peer, for that
	readsOfDead int
	failure     error // of this process, as it opened the wire
	ended       bool
	fate        control.Fate // once ended
	cause       error        // reads on from "that rank"
}

// giveUp ends a wire with nothing to read, if nothing more can come.
func (w *Wire) giveUp(fate control.Fate) bool {
	switch {
	case w.endComes && fate != control.Died:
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
		mayWrite := w.outlivesClose()
		w.stream.Close()
		w.hub.dropHolder(w, mayWrite)
	}
	w.rdma.abandon()
	w.stream, w.waker, w.flusher, w.fetcher, w.readable, w.writable = nil, nil, nil, nil, false, false
	w.out, w.reader, w.owing, w.fetching = outbox{}, reader{}, nil, nil
	for _, f := range w.finishing.Items() {
		if fate == control.Died && !f.channel.peerClosed {
			f.window.Fault = fault.PeerFailed
		}
		f.complete()
	}
	w.finishing = fifo.Queue[finishing]{}
	for _, c := range w.channels {
		c.fetched = nil
		c.orphan()
	}
	w.sending, w.watchable, w.sinkBusy = nil, nil, false
	w.hub.Alarm.Now() // its poll would keep the descriptor open
	w.hub.bell.Ring()
}

// Left reports whether the wire has ended in good order.
func (w *Wire) Left() bool { return w.ended && w.fate == control.Left }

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
