package relay

import (
	"slices"

	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// A collective's messages are parcels. They have no windows: each travels as one record, and is
// used where it lies in the inbox.

// Put sends a parcel of at most MaxParcel bytes. It is called with the same arguments until it
// reports that the wire has taken all of it, or until Recall.
func (c *Channel) Put(t Thread, envelope ring.Envelope, data []byte) (moved, done bool) {
	w, cost := c.wire, int64(messageCost+len(data))
	if c.parceling || c.credit < cost {
		moved = w.Advance(t)
	}
	if c.Gone() && !c.parceling {
		return true, true // the next step that awaits this peer fails
	}
	if !c.parceling && c.credit >= cost && w.Permits(t) {
		w.repay()
		w.out.add(&header{
			kind: parcelRecord, element: envelope.Shape.Element(), channel: c.number,
			bytes: uint64(len(data)), total: envelope.Total, tag: envelope.Tag,
		}, data)
		c.credit, c.parcelEnd, c.parceling, moved = c.credit-cost, w.out.queued, true, true
		w.Push(t)
	}
	if done = c.parceling && (w.ended || w.out.written >= c.parcelEnd); done {
		c.parceling = false
	}
	return moved, done
}

// Recall follows a collective that has failed. It lets go of the memory of a parcel that Put has not finished.
func (c *Channel) Recall() {
	c.wire.doubted = true
	if c.parceling {
		c.parceling = false
		c.wire.out.returnLoans()
	}
}

func (c *Channel) takeParcel(h *header) bool {
	if c.key.Use != provider.Collectives || !c.charge(messageCost+h.bytes) {
		return false
	}
	if c.unread = h.bytes; !c.closed {
		c.inbox.Push(message{envelope: h.envelope(), data: slices.Grow(c.spare(), int(h.bytes))})
	}
	return true
}

// HasParcel reports whether a whole parcel waits.
func (c *Channel) HasParcel() bool { return c.inbox.Len() > 1 || c.inbox.Len() == 1 && c.unread == 0 }

// Take returns the parcel that waits. Its bytes stay as they are until the next Take, with or
// without the lock.
func (c *Channel) Take(t Thread) (ring.Envelope, []byte) {
	m := *c.inbox.First()
	*c.inbox.First() = message{}
	c.inbox.Drop(1)
	c.recycle(c.taken)
	c.taken = m.data
	if c.owe(uint64(messageCost + len(m.data))); c.wire.mustRepay {
		c.wire.Push(t)
	}
	return m.envelope, m.data
}
