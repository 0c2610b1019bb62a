package transfer

import (
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
)

const (
	// conduitFrame lets both ends copy at once.
	conduitFrame = 32 << 10
	// turnFrames is the most that a conduit reads or writes before the others have their turn.
	turnFrames = 64
	// insistAfter is how long a peer's wait may leave requests lying before its porter is woken.
	insistAfter = 200 * time.Microsecond
)

type ringConduit struct {
	sync.Mutex
	endpoint *Endpoint
	target   Target
	key      provider.Key
	sink     Sink
	link     *Link // nil until it is open, and once it is closed
	closed   bool

	reserved  ring.Envelope
	published int  // in this turn
	full      bool // the ring was, in this turn
	fence     atomic.Uint32
	stalledAt time.Duration // since when the peer has been awaited, or 0
	patience  time.Duration
}

func (r *ringConduit) Open(c Caller) (err error) {
	if r.link == nil && !r.closed {
		if r.link, err = r.endpoint.Connect(c, r.target, r.key); err == nil {
			r.endpoint.enlist(r)
		}
	}
	return err
}

func (r *ringConduit) pair() *ring.Pair { return &r.link.State.Ring }

func (*ringConduit) Channel() *relay.Channel { return nil }

func (*ringConduit) Limits() (packed, lent uintptr) { return conduitFrame, 0 }

func (r *ringConduit) Reserve(tag uint64, bytes uintptr) (uintptr, bool) {
	if r.published == turnFrames {
		return 0, false
	}
	r.reserved = ring.Envelope{Shape: ring.MakeShape(ring.Data, element.Bytes, bytes), Tag: tag}
	payload := r.pair().Reserve(bytes)
	if payload == 0 { // the peer reads the flag after it has made room, so one of the two sees the other
		atomic.StoreUint32(&r.pair().Status().Unsent, 1)
		payload = r.pair().Reserve(bytes)
		r.full = r.full || payload == 0
	}
	return payload, payload != 0
}

func (r *ringConduit) Publish() {
	r.pair().Publish(r.reserved.Shape, 0, r.reserved.Tag)
	if r.published++; r.published == 1 && r.reserved.Shape.Bytes() == conduitFrame {
		r.pair().PeerBell().Summon() // it can wake while the rest is copied
	}
}

func (*ringConduit) Lend(uint64, uintptr, uintptr) (uint64, bool) { return 0, false }

func (*ringConduit) Lent(uint64) bool { return false }

func (*ringConduit) Reclaim() {}

func (r *ringConduit) Start(Caller, bool) { r.turn() }

func (r *ringConduit) Advance(Caller) bool {
	moved, busy := r.turn()
	switch {
	case moved || !busy:
		r.stalledAt = 0
	case r.stalledAt == 0:
		r.stalledAt, r.patience = Now(), insistAfter
	case Now()-r.stalledAt > r.patience:
		r.pair().PeerBell().Insist()
		r.patience *= 2
	}
	return moved
}

// turn serves what has come, and pumps the sink.
func (r *ringConduit) turn() (moved, busy bool) {
	if r.link == nil {
		return false, false
	}
	pair, taken := r.pair(), 0
	gone := r.link.Gone() // read first: all that the peer wrote before is then visible below
	for frame := pair.Peek(); frame != nil && taken < turnFrames; frame = pair.Peek() {
		bytes := frame.Shape.Bytes()
		r.sink.Take(frame.Tag, offheap.Bytes(pair.Payload(frame), bytes))
		pair.Release(bytes)
		taken++
	}
	if gone {
		r.sink.End()
	}
	r.published, r.full = 0, false
	busy = r.sink.Pump()
	if unsent := &pair.Status().Unsent; !r.full && *unsent != 0 {
		atomic.StoreUint32(unsent, 0)
	}
	if r.published > 0 || taken > 0 && r.peerLacksRoom() {
		pair.PeerBell().Summon()
		r.stalledAt = 0
	}
	if r.published == turnFrames {
		r.endpoint.bell.Summon()
	}
	if taken > 0 {
		r.endpoint.bell.Ring() // another thread may sleep on what has moved
	}
	return taken > 0 || r.published > 0, busy
}

func (r *ringConduit) peerLacksRoom() bool {
	r.fence.Add(1) // the room was published by plain stores
	return atomic.LoadUint32(&r.pair().PeerStatus().Unsent) != 0
}

func (r *ringConduit) Established() bool { return r.pair().Attached() }

func (r *ringConduit) Fate() (control.Fate, error) {
	if atomic.LoadUint32(&r.pair().PeerStatus().Closed) != 0 {
		return control.Alive, nil
	}
	return r.link.Fate()
}

func (r *ringConduit) Stranded(c Caller) error { return r.link.Stranded(c) }

func (r *ringConduit) Shut() {
	atomic.StoreUint32(&r.pair().Status().Closed, 1)
	r.pair().PeerBell().Summon()
}

func (r *ringConduit) Close(c Caller) {
	if r.closed = true; r.link == nil {
		return
	}
	r.Shut()
	r.endpoint.delist(r)
	if r.link.Lock(Caller{}) {
		r.link.Close(c)
	}
	r.link = nil
}
