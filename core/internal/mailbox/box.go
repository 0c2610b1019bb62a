// Package mailbox matches tagged messages with their receives, and keeps senders from exhausting a
// receiver. It never waits, and knows nothing of providers.
//
// Two mailboxes exchange one ordered stream of records, which each can always read: a sender may
// have only its credit of messages on the way. A short message is one record. A long one sends its
// envelope, and its payload moves between two windows once the receiver pulls it. Messages that
// find no receive wait in the process's pool. While that is full the receiver returns no credit,
// and tells the paused sender which tags it wants instead; see pause.go.
package mailbox

import (
	"math/bits"
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/fifo"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// Carrier moves the records and the long payloads between two mailboxes.
// transfer.Mailway is the real one, and explains the methods.
type Carrier interface {
	Rings() (link *direct.Link, shortBytes uintptr)
	Reserve(shape ring.Shape, tag uint64) (payload uintptr, ok bool)
	Publish()
	Flush(insists bool)
	Written() bool

	Poll() (moved, gone bool)
	Peek() (envelope ring.Envelope, payload uintptr, ok bool)
	Release(bytes uintptr)
	Press(awaited, moved bool)
	Died() bool

	Ship(w *direct.Window, region *provider.Region) error
	Move(w *direct.Window) (moved, done bool)
	Redirect(w *direct.Window, change func())
	Withdraw(receives bool, windows []*direct.Window)
	Close()
}

const (
	// All ranks of a communicator together have jointCredit with each, within these bounds for one.
	jointCredit = 3 << 20
	mostCredit  = 256 << 10
	leastCredit = 32 << 10
)

var (
	statePool  = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Mailbox{})}
	routePool  = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Route{})}
	windowPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Window{})}
)

// Box is one rank's mailbox on one communicator. One thread at a time may use it.
type Box struct {
	State *direct.Mailbox
	// Suffered and Imposed count pauses.
	Suffered, Imposed uint64
	// OnPause, unless nil, is told of each, with the other rank.
	OnPause func(rank int, imposed bool)

	rank   int32
	credit int64 // that each route starts with
	pool   *Pool
	dial   func(rank int) (Carrier, error)
	memory offheap.Mapping // indexes, and then the state's table of routes
	*indexes

	routes []*route
	byRank map[int32]*route
	turn   int
	busy   int // routes that are
	paused []*route

	arrivals uint64
	departed int32 // how many of the ranks after this one are known to send no more
	closing  bool
	revoked  bool

	regions    map[*direct.Request]provider.Region // of long sends
	shipped    provider.Region                     // so that handing one on allocates nothing
	copies     map[*direct.Request]cell            // of sends that their program has let go of
	copiesPool Pool
}

type indexes struct {
	sends     direct.Index // queued ones by tag and by rank, and announced ones by rank
	unfetched direct.Index // long letters whose payloads are with their senders
}

// route is a mailbox's traffic with one rank.
type route struct {
	*direct.Route
	carrier Carrier // nil once closed
	failure error   // why it was closed early
	notes   fifo.Queue[note]
	busy    bool

	sender
	receiver
}

// New makes the mailbox of one of size ranks. dial opens the way to a rank, and never waits for it.
func New(pool *Pool, rank, size int, dial func(rank int) (Carrier, error)) (*Box, error) {
	memory, err := offheap.Private(unsafe.Sizeof(indexes{}) + uintptr(size)*direct.RouteBytes)
	if err != nil {
		return nil, err
	}
	record, err := statePool.Get()
	if err != nil {
		memory.Unmap()
		return nil, err
	}
	b := &Box{
		State: (*direct.Mailbox)(offheap.At(record)), rank: int32(rank), credit: int64(min(max(jointCredit/size, leastCredit), mostCredit)),
		pool: pool, dial: dial, memory: memory, indexes: (*indexes)(offheap.At(memory.Address)), byRank: map[int32]*route{},
		regions: map[*direct.Request]provider.Region{}, copies: map[*direct.Request]cell{},
	}
	b.State.Routes, b.State.Size = memory.Address+unsafe.Sizeof(indexes{}), int32(size)
	return b, nil
}

// Open makes sure of a route to a rank.
func (b *Box) Open(rank int) error {
	_, err := b.route(int32(rank))
	return err
}

func (b *Box) route(rank int32) (*route, error) {
	if r := b.byRank[rank]; r != nil {
		return r, nil
	}
	record, err := routePool.Get()
	if err != nil {
		return nil, err
	}
	r := &route{Route: (*direct.Route)(offheap.At(record))}
	if r.carrier, err = b.dial(int(rank)); err != nil {
		routePool.Put(record)
		return nil, err
	}
	// A sender is then never short of credit before its receiver owes enough to repay or to pause.
	r.Rank, r.Credit, r.RepayAt = rank, b.credit, b.credit/2
	r.Link, r.ShortBytes = r.carrier.Rings()
	r.ShortBytes = min(r.ShortBytes, 1<<(bits.Len64(uint64(b.credit/4))-1))
	if r.Link != nil {
		r.Link.Ring.Confine(uintptr(b.credit))
		b.State.AddRoute(r.Route)
	} else {
		b.State.Wired = true
	}
	b.routes, b.byRank[rank] = append(b.routes, r), r
	b.pool.promised.Add(b.overshoot())
	if b.revoked {
		b.revokeRoute(r)
	}
	if b.closing {
		b.closeRoute(r)
	}
	return r, nil
}

// Carrier returns the carrier to a rank, if there is one, or why it was closed early.
func (b *Box) Carrier(rank int32) (Carrier, error) {
	if r := b.byRank[rank]; r != nil {
		return r.carrier, r.failure
	}
	return nil, nil
}

// Carriers yields all that are open.
func (b *Box) Carriers(yield func(Carrier) bool) {
	for _, r := range b.routes {
		if r.carrier != nil && !yield(r.carrier) {
			return
		}
	}
}

// NewRequest returns a request on an array, for Send or Receive.
func (b *Box) NewRequest(array *layout.Layout, peer, tag int32, receives bool) (*direct.Request, error) {
	q, err := b.State.NewRequest()
	if err != nil {
		return nil, err
	}
	q.Buffer = direct.Buffer{Address: array.Address, Bytes: array.Bytes, Opaque: array.Opaque, Type: array.Element}
	if q.Peer, q.Tag, q.Receives = peer, tag, receives; !receives {
		q.ReportSend()
	}
	if !array.Plain() {
		if q.Window, err = newWindow(0, 0, receives); err != nil {
			b.State.Recycle(q)
			return nil, err
		}
		q.Window.Layout = *array
	}
	return q, nil
}

// Release frees a request that has ended.
func (b *Box) Release(q *direct.Request) {
	freeWindow(q.Window)
	q.Window = nil
	b.State.Recycle(q)
}

func newWindow(address, bytes uintptr, receives bool) (*direct.Window, error) {
	record, err := windowPool.Get()
	if err != nil {
		return nil, err
	}
	w := (*direct.Window)(offheap.At(record))
	w.Bytes, w.ElementBytes, w.Receives = bytes, 1, receives
	w.MakePlain(address)
	return w, nil
}

func freeWindow(w *direct.Window) {
	if w != nil {
		windowPool.Put(uintptr(unsafe.Pointer(w)))
	}
}
