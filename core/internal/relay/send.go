package relay

import (
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
)

// packedBacklog is how far ahead of the wire a strided message is packed, so that it stays in the cache.
const packedBacklog = 128 << 10

// sender is a channel's state as it sends.
type sender struct {
	credit     int64
	listed     bool // in the wire's sending
	begun      bool // the first queued send has a record in the stream
	announced  bool // it awaits its answer, and nothing may follow until then
	refused    bool // it is to go as data
	saidQueued bool // since the last message began
	draining   int  // calls that are freeing a send
	unwritten  int  // sends in the wire's finishing
	parcelEnd  uint64
	parceling  bool // Put is under way
}

// finishing is a send that is complete once the stream is written up to a position.
type finishing struct {
	position uint64
	window   *direct.Window
	channel  *Channel
}

func (f *finishing) complete() {
	f.window.Complete = true
	f.channel.unwritten--
}

// Post queues a window, which Push then starts.
func (c *Channel) Post(w *direct.Window, bytes uintptr) {
	if w.Receives {
		w.Post(bytes)
		c.deliver()
		return
	}
	w.Queue(bytes)
	if c.Gone() {
		c.discardSends()
	} else if !c.listed {
		c.listed, c.wire.sending = true, append(c.wire.sending, c)
	}
}

// Sending reports whether any send is incomplete.
func (c *Channel) Sending() bool { return c.unwritten > 0 || c.state.Sending() }

// push fills the outbox and writes it, and reports whether the wire took any of it.
func (w *Wire) push() bool {
	if len(w.owing) > 0 && (w.mustRepay || len(w.sending) > 0) {
		w.repay()
	}
	if len(w.sending) > 0 {
		w.fill()
	}
	if len(w.sinks) == 0 {
		return w.write()
	}
	w.pump()
	wrote := w.write()
	w.remindPorter()
	return wrote
}

func (w *Wire) write() bool {
	if w.out.backlog() == 0 || !w.writable || w.writeError != nil || w.peerFate() != control.Alive {
		return false
	}
	var n int
	n, w.writeError = w.stream.Write(w.out.gather())
	w.out.drop(n)
	for w.finishing.Len() > 0 && w.finishing.First().position <= w.out.written {
		w.finishing.First().complete()
		w.finishing.Drop(1)
	}
	return n > 0 || w.writeError != nil
}

// fill gives each channel a turn. One that got a part of a message in goes to the back.
func (w *Wire) fill() {
	waiting := w.sending[:0]
	for _, c := range w.sending {
		for c.state.Sending() && c.queueNext() {
		}
		if c.listed = c.state.Sending(); c.listed {
			waiting = append(waiting, c)
			c.mentionQueue()
		}
	}
	if len(waiting) > 1 && waiting[0].begun {
		first := waiting[0]
		waiting[copy(waiting, waiting[1:])] = first
	}
	w.sending = waiting
}

// mentionQueue tells the receiver of a message that only this end's next read can start. Its wait
// then wakes this process's helper.
func (c *Channel) mentionQueue() {
	hidden := c.announced && c.state.SendsMany() || !c.announced && !c.begun && c.credit < messageCost+wordBytes
	if hidden && !c.saidQueued {
		c.saidQueued = true
		c.say(queuedRecord, 0)
	}
}

// queueNext puts the next record of the first queued send in the outbox, and reports whether it could.
func (c *Channel) queueNext() bool {
	out, w := &c.wire.out, c.state.NextSend()
	credit, limit := c.credit, uint64(maxFragment)
	if !c.begun {
		credit -= messageCost
	}
	if !w.Plain() {
		limit = packedBacklog
	}
	if c.announced || credit < 0 || out.backlog() >= limit {
		return false
	}
	h := header{kind: dataRecord, element: w.Element, channel: c.number, total: uint64(w.Length), tag: w.Opaque}
	if len(c.registrations) > 0 && c.announce(w, &h) {
		return false
	}
	h.bytes = uint64(w.Length - w.Moved)
	if room := min(uint64(credit), limit); h.bytes > room {
		if h.bytes = room &^ (wordBytes - 1); h.bytes == 0 {
			return false
		}
	}
	if n := uintptr(h.bytes); w.Plain() {
		out.add(&h, offheap.Bytes(w.Address+w.Moved, n))
	} else {
		start := w.Copying.Start()
		w.Move(layout.Pack, offheap.Address(out.reserve(&h)), n)
		w.Copying.Stop(start)
	}
	c.credit, c.begun, c.saidQueued = credit-int64(h.bytes), true, false
	if w.Moved += uintptr(h.bytes); w.Moved == w.Length {
		c.finishSend()
	}
	return true
}

// finishSend takes the first send off the queue. It is complete once the outbox has let go of it.
func (c *Channel) finishSend() {
	wire, w := c.wire, c.state.TakeSend()
	c.begun, c.announced, c.refused = false, false, false
	if w.Complete = wire.out.backlog() == 0 || w.Moved == 0 && w.Length > 0; !w.Complete {
		c.unwritten++
		wire.finishing.Push(finishing{wire.out.queued, w, c})
	}
}

// discardSends ends the sends to a peer that is gone. To one that merely ended they succeed while
// the credit lasts, as they would have a moment earlier.
func (c *Channel) discardSends() {
	fate, cause := c.Fate()
	for c.state.Sending() {
		w := c.state.NextSend()
		if c.credit -= messageCost + int64(w.Length); c.credit < 0 || c.begun || c.announced || fate == control.Died || cause != nil {
			w.Fault, c.credit = fault.PeerFailed, 0
		}
		c.finishSend()
	}
}

// Drain has the peer take the queued sends, up to a window or all, though it has no receives for them.
func (c *Channel) Drain(last *direct.Window) {
	c.draining++
	if short := int64(c.state.SendCost(last, messageCost+wordBytes)) - c.credit; short > 0 || c.announced {
		short = max(short, 0)
		c.credit += short
		c.say(drainRecord, uint64(short))
	}
}

// Drained undoes Drain.
func (c *Channel) Drained() { c.draining-- }

// DropSends fails the sends that are incomplete. Half of one may be in the stream, so none may follow.
// It does nothing while the peer may be fetching one: to end that registration would break the wire.
func (c *Channel) DropSends() {
	w := c.wire
	if c.announced || !c.Sending() {
		return
	}
	w.out.returnLoans()
	c.state.FailSends(fault.PeerFailed)
	for range w.finishing.Len() {
		f := *w.finishing.First()
		if w.finishing.Drop(1); f.channel == c {
			f.window.Fault = fault.PeerFailed
			f.complete()
		} else {
			w.finishing.Push(f)
		}
	}
}
