package relay

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/fifo"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

const (
	// Credit returns with the next write from owedToMention on. It gets a write of its own only
	// from owedToSend on, and if the sender is short of it.
	owedToMention = fullCredit / 16
	owedToSend    = fullCredit / 4
	// maxSpares bounds the buffers that an inbox keeps for reuse, as fullCredit does their bytes.
	maxSpares = 256
)

// receiver is a channel's state as it receives.
type receiver struct {
	allowance int64 // the credit that the peer has, or will have
	owed      int64
	owing     bool // in the wire's owing

	unannounced uint64 // bytes of the current message that no record has yet covered
	unread      uint64 // bytes of it that have not arrived
	promised    bool   // the next message is known to wait at its sender
	streams     bool   // it has met its receive; otherwise it is the inbox's last

	inbox      fifo.Queue[message]
	spares     [][]byte
	spareBytes int
	taken      []byte         // the last parcel
	fetched    *direct.Window // the receive that a fetch is filling
}

// message waits in an inbox.
type message struct {
	envelope  ring.Envelope
	chunks    [][]byte // the start of a drained message, which may be of any length
	data      []byte
	source    provider.Source
	announced bool
}

// Init queues a receive.
func (c *Channel) Init(w *direct.Window) {
	if w.Init(); w.Receives {
		c.deliver()
	}
}

func (c *Channel) charge(cost uint64) bool {
	c.allowance -= int64(cost)
	return c.allowance >= 0
}

func (c *Channel) takeData(h *header) bool {
	first := c.unannounced == 0
	if first {
		c.unannounced, c.unread = h.total, h.total
		c.setPromised(false)
	}
	if !c.key.Use.CarriesWindows() || h.bytes > c.unannounced || h.bytes < c.unannounced && h.bytes%wordBytes != 0 ||
		!c.charge(h.bytes) || first && (!c.charge(messageCost) || c.awaitsAnswer()) {
		return false
	}
	c.unannounced -= h.bytes
	switch {
	case !first || c.closed:
	case c.state != nil && c.inbox.Len() == 0 && c.state.NextReceive() != nil:
		c.match(h.envelope())
		c.setStreaming(c.unread > 0)
	default:
		c.inbox.Push(message{envelope: h.envelope(), data: c.spare()})
	}
	return true
}

// match gives a message to the next receive. None of it will wait here from now on.
func (c *Channel) match(envelope ring.Envelope) {
	c.state.Absorb(envelope, 0)
	c.owe(messageCost + envelope.Total)
}

func (c *Channel) setStreaming(streams bool) { c.count(&c.streams, streams, &c.wire.streaming) }

func (c *Channel) setPromised(promised bool) { c.count(&c.promised, promised, &c.wire.promised) }

// count sets a flag of the channel's, and keeps the wire's count of such flags.
func (c *Channel) count(flag *bool, value bool, total *int) {
	if *flag != value && !c.wire.ended {
		if value {
			*total++
		} else {
			*total--
		}
	}
	*flag = value
}

// needsWords reports whether the current message's bytes must come in whole words.
func (c *Channel) needsWords() bool {
	if c.sink != nil {
		return c.sink.Landing(c.tag, 1) == 0
	}
	return c.key.Use.CarriesWindows() && (!c.streams || c.state.Landing() == 0)
}

// landing returns where the current record's next bytes belong, if they can be read to there.
func (c *Channel) landing(bytes int) []byte {
	switch {
	case c.closed:
	case c.sink != nil:
		if address := c.sink.Landing(c.tag, uintptr(bytes)); address != 0 {
			return offheap.Bytes(address, uintptr(bytes))
		}
	case c.key.Use == provider.Letters:
		return c.letterRoom(bytes)
	case c.key.Use == provider.Collectives:
		data := c.inbox.Last().data
		return data[len(data) : len(data)+bytes]
	case c.streams && c.state.Landing() != 0:
		return offheap.Bytes(c.state.Landing(), uintptr(bytes))
	}
	return nil
}

func (c *Channel) landed(bytes int) {
	switch c.unread -= uint64(bytes); c.key.Use {
	case provider.Accesses:
		c.wire.noteServed()
		c.sink.Landed(c.tag, uintptr(bytes))
	case provider.Letters:
		c.letterLanded(bytes)
	case provider.Collectives:
		m := c.inbox.Last()
		m.data = m.data[:len(m.data)+bytes]
	default:
		c.state.Landed(uintptr(bytes))
		c.setStreaming(c.unread > 0)
	}
}

// absorb takes the current record's next bytes.
func (c *Channel) absorb(data []byte) {
	switch c.unread -= uint64(len(data)); {
	case c.closed:
	case c.sink != nil:
		c.wire.noteServed()
		c.sink.Take(c.tag, data)
	case c.key.Use == provider.Letters:
		c.letterLanded(copy(c.letterRoom(len(data)), data))
	case c.streams:
		c.feed(data)
		c.setStreaming(c.unread > 0)
	default:
		m := c.inbox.Last()
		if len(m.data)+len(data) > max(cap(m.data), fullCredit) {
			m.chunks, m.data = append(m.chunks, m.data), make([]byte, 0, fullCredit)
		}
		m.data = append(m.data, data...)
	}
}

// feed gives bytes to the receive that their message has met.
func (c *Channel) feed(data []byte) {
	for len(data) > 0 {
		n := min(len(data), ring.MaxPayload)
		c.state.Absorb(ring.Envelope{Shape: ring.MakeShape(ring.Data, 0, uintptr(n))}, offheap.Address(data))
		data = data[n:]
	}
}

// deliver gives waiting messages to queued receives, and fails those that nothing can come for.
func (c *Channel) deliver() {
	for c.inbox.Len() > 0 && c.fetched == nil && c.state.NextReceive() != nil {
		m := *c.inbox.First()
		*c.inbox.First() = message{}
		if c.inbox.Drop(1); m.announced {
			c.answer(&m)
			continue
		}
		c.match(m.envelope)
		for _, chunk := range m.chunks {
			c.feed(chunk)
		}
		c.feed(m.data)
		c.recycle(m.data)
		c.setStreaming(c.inbox.Len() == 0 && c.unread > 0)
	}
	if c.Gone() && c.fetched == nil {
		c.setStreaming(false)
		c.state.FailReceives(fault.PeerFailed)
	}
}

func (c *Channel) spare() (buffer []byte) {
	if last := len(c.spares) - 1; last >= 0 {
		buffer, c.spares[last] = c.spares[last], nil
		c.spares, c.spareBytes = c.spares[:last], c.spareBytes-cap(buffer)
	}
	return buffer
}

func (c *Channel) recycle(buffer []byte) {
	if cap(buffer) > 0 && len(c.spares) < maxSpares && c.spareBytes+cap(buffer) <= 2*fullCredit {
		c.spares, c.spareBytes = append(c.spares, buffer[:0]), c.spareBytes+cap(buffer)
	}
}

func (c *Channel) owe(credit uint64) {
	w := c.wire
	if c.owed += int64(credit); c.owed < owedToMention || c.Gone() {
		return
	}
	if !c.owing {
		c.owing, w.owing = true, append(w.owing, c)
	}
	if c.owed >= owedToSend && c.allowance-int64(c.unannounced) < fullCredit/2 {
		w.mustRepay = true
	}
}

func (w *Wire) repay() {
	for _, c := range w.owing {
		if c.owing = false; c.owed > 0 {
			credit := min(c.owed, maxTotal)
			c.say(creditRecord, uint64(credit))
			c.allowance, c.owed = c.allowance+credit, c.owed-credit
		}
	}
	w.owing, w.mustRepay = w.owing[:0], false
}

// takeDrain lends credit, which is kept back from what falls due later.
func (c *Channel) takeDrain(credit int64) bool {
	c.allowance, c.owed = c.allowance+credit, c.owed-credit
	if c.inbox.Len() > 0 && c.inbox.Last().announced {
		c.inbox.DropLast()
		c.reply(refuseRecord)
	}
	return c.allowance <= 2*maxTotal && c.owed >= -2*maxTotal
}
