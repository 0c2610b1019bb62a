package relay

import (
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Where a provider has a shortcut, the direct entry moves a short message as one record, if nothing
// else is under way. This code has no Go runtime: it stores no pointer, and checks no index.

func init() { direct.Relay.Start, direct.Relay.Receive = startDirectly, receiveDirectly }

// Lock takes the wire's lock.
func (w *Wire) Lock() {
	if w.mu.Lock(); w.latch != nil {
		w.latch.Enter()
	}
}

// TryLock takes the wire's lock if it is free.
func (w *Wire) TryLock() bool {
	if !w.mu.TryLock() {
		return false
	}
	if w.latch != nil && !w.latch.TryEnter() {
		w.mu.Unlock()
		return false
	}
	return true
}

// Unlock frees the wire's lock.
func (w *Wire) Unlock() {
	if w.latch != nil {
		w.latch.Leave()
	}
	w.mu.Unlock()
}

func (c *Channel) openShortcut() {
	if w := c.wire; w.latch != nil && c.key.Use.CarriesWindows() {
		c.state.Shortcut.Open(w.latch, uintptr(unsafe.Pointer(c)))
	}
}

//go:nosplit
func startDirectly(channel uintptr, window *direct.Window, op direct.Op) bool {
	c := (*Channel)(offheap.At(channel))
	w := c.wire
	switch {
	case w.ended || c.peerClosed || len(c.inbox.Slots) > 0 && window.Receives:
		return false
	case op == direct.Init:
		window.Init()
		return true
	case window.Receives:
		window.PostReceive()
		return true
	}
	cost := int64(messageCost + window.Bytes)
	if !window.Plain() || window.Bytes > maxLetter || c.credit < cost || !w.writable || w.writeError != nil ||
		w.out.queued != w.out.written || len(w.sending) > 0 || len(w.owing) > 0 {
		return false
	}
	h := header{kind: dataRecord, element: window.Element, channel: c.number, bytes: uint64(window.Bytes), total: uint64(window.Bytes), tag: window.Opaque}
	h.put(&w.directHeader)
	if !w.shortcut.Write(w.shortcut.Wire, uintptr(unsafe.Pointer(&w.directHeader)), headerBytes, window.Address, window.Bytes) {
		return false
	}
	c.credit -= cost
	window.Link.Sent.Add(window.Bytes)
	window.Phase, window.Complete, window.Fault = direct.Posted, true, fault.None
	return true
}

//go:nosplit
func receiveDirectly(channel uintptr) direct.Progress {
	w := (*Channel)(offheap.At(channel)).wire
	w.used, w.visited = true, true
	if !w.readable || w.staged > 0 || w.payloadLeft > 0 || w.out.queued != w.out.written || len(w.sending) > 0 || len(w.fetching) > 0 {
		return direct.NeedsRuntime
	}
	address, bytes := w.shortcut.Peek(w.shortcut.Wire)
	if bytes <= 0 {
		if bytes < 0 {
			return direct.NeedsRuntime
		}
		return direct.Stalled
	}
	taken := bytes >= headerBytes && w.takeRecord(address, uint64(bytes-headerBytes))
	if w.shortcut.Release(w.shortcut.Wire, taken); !taken {
		return direct.NeedsRuntime
	}
	w.heard = true
	w.hub.bell.Ring() // another thread may sleep on that receive
	return direct.Moved
}

// takeRecord takes a record that is a whole message, if its receive is posted and no credit falls due.
//
//go:nosplit
func (w *Wire) takeRecord(address uintptr, bytes uint64) bool {
	var h header
	h.get((*[headerBytes]byte)(offheap.At(address)))
	theirs, number := w.theirs, uint(h.channel)
	if h.kind != dataRecord || h.bytes != bytes || h.total != bytes || h.padding != 0 || bytes > ring.MaxPayload ||
		h.element >= element.TypeCount || number >= uint(len(theirs)) {
		return false
	}
	c, cost := theirs[number], int64(messageCost+bytes)
	if c == nil || c.state == nil || c.state.NextReceive() == nil || len(c.inbox.Slots) > 0 || c.unannounced > 0 ||
		c.allowance-cost < fullCredit/2 || c.owed+cost >= owedToMention && !c.owing {
		return false
	}
	c.state.Absorb(ring.Envelope{Shape: ring.MakeShape(ring.Data, h.element, uintptr(bytes)), Total: bytes, Tag: h.tag}, address+headerBytes)
	c.allowance, c.owed = c.allowance-cost, c.owed+cost
	return true
}
