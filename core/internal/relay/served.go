package relay

import (
	"slices"
	"time"

	"pmr/core/internal/provider"
)

// One-sided requests and their answers are served by whoever reads the wire, as it reads them.
// Nothing waits in an inbox, so their credit only bounds what a provider holds.

const (
	// PackedBytes and LentBytes are the best lengths of a record that is copied, and of one that is lent.
	PackedBytes = packetBytes
	LentBytes   = ParcelBytes
	// LendFrom is the least that Lend takes.
	LendFrom = lendFrom

	// A series of writes with less than burstGap between them is a burst. From burstFrom on, they
	// gather until there are batchBytes of them, or the porter comes.
	burstGap   = 4 * time.Microsecond
	burstFrom  = 3
	batchBytes = 32 << 10

	// servedCredit spares a put of 1 MiB the wait for more.
	servedCredit = 4 << 20

	// livelySweeps is for how long after a request other waits read a wire at each poll.
	livelySweeps = 2000
)

// Sink is the end of a channel of one-sided accesses. Its methods are called under the channel's lock.
type Sink interface {
	// Take handles a record of under LendFrom bytes, or the next part of a longer one. Unless
	// Landing offers a place, a part that is not the last is a multiple of 16 bytes.
	Take(tag uint64, payload []byte)
	// Landing returns where the next bytes with this tag may be written instead, or 0. Landed follows.
	Landing(tag uint64, bytes uintptr) uintptr
	Landed(tag uint64, bytes uintptr)
	// Pump writes what there is room for, and reports whether the sink still needs the other end.
	Pump() (busy bool)
	// End says that nothing more will come. It may be repeated.
	End()
}

// served is a channel's state if it has a sink.
type served struct {
	sink Sink
	tag  uint64 // of the record that is being read
}

// serving is a wire's state for such channels.
type serving struct {
	sinks    []*Channel
	sinkBusy bool
	heldBack bool // a sink has more for the outbox
	lively   int  // sweeps
	burst    int
	leftAt   time.Duration // when Start last returned
	pokedAt  time.Duration // or found that no poke was due
}

var epoch = time.Now()

// Serve gives a sink its channel. The wire must be begun.
func (w *Wire) Serve(key provider.Key, sink Sink) *Channel {
	c := w.channel(key)
	if c.sink, w.sinks = sink, append(w.sinks, c); !w.ended && !w.ending {
		c.introduce()
	}
	return c
}

// Shut ends the channel, and leaves it to a later write to say so. A sink may call it from Take.
func (c *Channel) Shut() {
	if !c.closed {
		c.close()
	}
}

func (c *Channel) dropSink() {
	if w := c.wire; c.sink != nil {
		c.sink, w.sinks = nil, slices.DeleteFunc(w.sinks, func(other *Channel) bool { return other == c })
		if len(w.sinks) == 0 {
			w.sinkBusy, w.heldBack = false, false
		}
	}
}

func (c *Channel) takeServed(h *header, payload []byte) bool {
	if c.key.Use != provider.Accesses || !c.charge(messageCost+h.bytes) {
		return false
	}
	if c.owe(messageCost + h.bytes); c.owed >= servedCredit/2 && c.owing {
		c.wire.mustRepay = true
	}
	if w := c.wire; h.streams() {
		w.current, w.payloadLeft, c.unread, c.tag = c, int(h.bytes), h.bytes, h.tag
	} else if c.sink != nil {
		w.noteServed()
		c.sink.Take(h.tag, payload)
	}
	return true
}

func (w *Wire) noteServed() { w.lively, w.servedSome = livelySweeps, true }

func (w *Wire) isLively() bool {
	w.lively = max(w.lively-1, 0)
	return w.lively > 0
}

// pump lets another sink go first each time.
func (w *Wire) pump() {
	w.sinkBusy, w.heldBack = false, false
	for _, c := range w.sinks {
		w.sinkBusy = c.sink.Pump() || w.sinkBusy
	}
	if w.heldBack && len(w.sinks) > 1 {
		first := w.sinks[0]
		w.sinks[copy(w.sinks, w.sinks[1:])] = first
	}
}

// spend takes the room for a record, if there is any.
func (c *Channel) spend(bytes uintptr) bool {
	w, cost := c.wire, int64(messageCost+bytes)
	if c.credit < cost || c.closed || w.ending || c.Gone() {
		return false
	}
	// A record may join the end of a loan, or it would need a write of its own.
	if uint64(w.out.own.Len()) >= packedBacklog || w.out.backlog() >= maxFragment {
		w.heldBack = true
		return false
	}
	if c.credit -= cost; len(w.owing) > 0 {
		w.repay()
	}
	return true
}

// Reserve queues a record of at most PackedBytes, if there is room, and returns where they are to be put at once.
func (c *Channel) Reserve(tag uint64, bytes uintptr) (payload []byte, ok bool) {
	if !c.spend(bytes) {
		return nil, false
	}
	return c.wire.out.reserve(&header{kind: servedRecord, channel: c.number, bytes: uint64(bytes), tag: tag}), true
}

// Lend queues a record of at most LentBytes, if there is room. They are read until Lent denies it, or Reclaim.
func (c *Channel) Lend(tag uint64, data []byte) (position uint64, ok bool) {
	if !c.spend(uintptr(len(data))) {
		return 0, false
	}
	out := &c.wire.out
	out.add(&header{kind: servedRecord, channel: c.number, bytes: uint64(len(data)), tag: tag}, data)
	c.parcelEnd = out.queued
	return c.parcelEnd, true
}

// Lent reports whether the loan with this position is still needed.
func (c *Channel) Lent(position uint64) bool { return !c.wire.ended && c.wire.out.written < position }

// Reclaim ends every loan.
func (c *Channel) Reclaim() {
	if c.Lent(c.parcelEnd) {
		c.wire.out.returnLoans()
	}
	c.parcelEnd = 0
}

// Start pumps the sink, and writes. In a burst it may leave what is not urgent to the porter.
func (c *Channel) Start(t Thread, urgent bool) {
	w := c.wire
	now := time.Since(epoch)
	if w.burst++; urgent || now-w.leftAt > burstGap {
		w.burst = 0
	}
	if w.burst >= burstFrom && w.Permits(0) {
		if w.pump(); !w.heldBack && w.out.backlog() < batchBytes {
			w.leftAt = now
			w.hub.Alarm.Soon()
			return
		}
	}
	w.Push(t)
	w.rousePeer(now)
	if !urgent {
		w.leftAt = time.Since(epoch)
	}
}

// Writable reports whether the handshake is over, so that the wire's end will deliver what is queued.
func (w *Wire) Writable() bool { return w.writable }
