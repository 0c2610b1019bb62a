package relay

import (
	"errors"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/layout"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// Where the network can, puts and gets go by RDMA. Each is a Transfer in the wire's queue, where it
// is cut into the provider's accesses. Transfers are numbered from 1, and end in that order.

const (
	// shortestRun is about where a request for each run costs less than packing at the target.
	shortestRun  = 2 << 10
	longestQueue = 128
	// devicePatience outlasts the resending of a lost packet.
	devicePatience = 5 * time.Second
)

// The ways in which a transfer fails.
var (
	ErrWithdrawn  = errors.New("the peer has withdrawn the space")
	ErrBufferGone = errors.New("the heap or region that held its buffer was closed")
	ErrWireEnded  = errors.New("the wire has ended")
)

// Lane is one communicator's transfers on a wire. Its methods need the wire's lock, as those of
// Transfer do. A sink may call them: none but Abandon reads the stream, or ends the wire.
type Lane struct {
	wire    *Wire
	context uint64
	failure error // of a transfer whose caller had gone on

	// The last transfer that a quiet must cover, the last put, and the last put before a fence.
	unsettled, written, fenced uint64
	epoch                      uint64 // of that last put
}

// Lane makes a communicator's lane on an open wire, or returns nil if that has no RDMA.
func (w *Wire) Lane(context uint64) *Lane {
	if _, can := w.stream.(provider.Accessor); !can {
		return nil
	}
	return &Lane{wire: w, context: context}
}

// Fate says how the wire has ended, as a channel's does.
func (l *Lane) Fate() (control.Fate, error) { return l.wire.fate, l.wire.cause }

// Full reports whether further transfers should wait.
func (l *Lane) Full() bool { return l.wire.rdma.live.Len() >= longestQueue }

// Request is a put or a get of at least one byte.
type Request struct {
	Space         uint64
	Local, Remote *layout.Layout // the address of Remote is an offset in the space
	Writes        bool
	Keep          bool   // Local may be used until the lane is settled
	Epoch         uint64 // the number of fences so far
}

// Suits reports whether RDMA is the way for an array of the peer's.
func Suits(remote *layout.Layout) bool {
	return remote.Bytes > 0 && (remote.Plain() || !remote.Swapped() && remote.RunBytes() >= shortestRun)
}

// Ready reports whether a space can be reached by RDMA now. If that is yet unknown, it asks the peer.
func (l *Lane) Ready(space uint64) bool {
	w := l.wire
	if w.ended || w.ending || w.peer.Fate() != control.Alive {
		return false
	}
	return w.grantOf(SpaceName{l.context, space}).valid && w.writable && w.openBounce()
}

// Start queues a request for a space that is Ready. The caller ends with the transfer's Release.
func (l *Lane) Start(r *Request) *Transfer {
	w := l.wire
	var after uint64
	if l.passFences(r.Epoch); !w.rdma.traits.Ordered {
		after = l.fenced
		w.flushThrough(after)
	}
	t := w.queueTransfer()
	t.lane, t.grant, t.after = l, w.rdma.grants[SpaceName{l.context, r.Space}], after
	t.writes, t.keeps, t.held, t.left = r.Writes, r.Keep, true, r.Local.Bytes
	t.local.Layout, t.remote.Layout = *r.Local, *r.Remote
	t.local.Rewind()
	t.remote.Rewind()
	w.borrow(t)
	if r.Writes {
		l.written = t.number
	}
	if r.Writes || r.Keep {
		l.unsettled = t.number
	}
	w.advanceTransfers()
	w.heard = true // a porter need not wake for its completion
	return t
}

func (l *Lane) passFences(epoch uint64) {
	if epoch > l.epoch {
		l.epoch, l.fenced = epoch, l.written
	}
}

// Written returns the number of the last put.
func (l *Lane) Written() uint64 { return l.written }

// Fenced returns the number of the last put before the fence that began an epoch.
func (l *Lane) Fenced(epoch uint64) uint64 {
	l.passFences(epoch)
	return l.fenced
}

// Unsettled returns the number of the last transfer that may be incomplete though its caller has gone on.
func (l *Lane) Unsettled() uint64 { return l.unsettled }

// Precedes reports whether the peer will see the puts up to a number before what is sent from now
// on, or never. It is asked until it does.
func (l *Lane) Precedes(number uint64) bool {
	if q := &l.wire.rdma; q.traits.Ordered {
		return number <= q.ended || q.hasStarted(q.live.Items()[number-q.ended-1])
	}
	return l.Landed(number)
}

// Landed reports whether the transfers up to a number are complete at both ends, or have failed.
// It is asked until they are.
func (l *Lane) Landed(number uint64) bool {
	w := l.wire
	if w.flushThrough(number) {
		w.advanceTransfers()
	}
	return w.ended || w.rdma.landed >= number
}

// TakeFailure returns the first failure since the last call, of those that no Release has returned.
func (l *Lane) TakeFailure() (failure error) {
	if w := l.wire; w.ended && l.unsettled > w.rdma.landed {
		l.unsettled = 0
		l.fail(ErrWireEnded)
	}
	failure, l.failure = l.failure, nil
	return failure
}

func (l *Lane) fail(failure error) {
	if l.failure == nil {
		l.failure = failure
	}
}

// Transfer is a put, a get, or a flush of the puts before it.
type Transfer struct {
	progress
	local, remote layout.Cursor
}

// progress is all of a Transfer that must be cleared for the next.
type progress struct {
	wire   *Wire
	lane   *Lane  // nil for a flush
	grant  *grant // of the space; a flush gives it back
	number uint64
	after  uint64 // it may not begin before the transfers up to this one have landed

	writes, keeps bool
	held          bool // by its caller
	dropped       bool
	ended         bool
	failure       error

	left      uintptr // the bytes that are not yet cut into pieces
	lastPiece uint64

	// Without a registration, the bytes go through the bounce buffer. One with no lender is its own.
	registration provider.Registration
	lender       *Exposure
}

// Done reports whether the caller can go on.
func (t *Transfer) Done() bool {
	return t.ended || t.keeps || t.writes && t.registration == nil && t.wire.rdma.hasStarted(t)
}

// Release follows Done, and returns the failure that is known by now.
func (t *Transfer) Release() (failure error) {
	if failure, t.failure, t.held = t.failure, nil, false; t.ended {
		spareTransfers.Put(t)
	}
	return failure
}

// Abandon takes the place of Release, gives up what has not begun, and returns once the network
// leaves the program's memory alone. If the peer's device does not answer, the wire ends for that.
func (t *Transfer) Abandon() {
	w, start := t.wire, time.Now()
	for t.drop(); t.borrows(); ring.Yield() {
		if _, err := w.stream.Read(nil); err != nil {
			w.endFor(err)
		} else if w.pollTransfers(); t.borrows() && time.Since(start) > devicePatience {
			w.sever()
		}
	}
	_ = t.Release()
}

func (t *Transfer) drop() { t.dropped, t.left = true, 0 }

func (t *Transfer) borrows() bool {
	return !t.ended && t.registration != nil && (t.left > 0 || t.lastPiece > t.wire.rdma.retired)
}

// needsBuffer reports whether the network, or a copy to or from the bounce buffer, has yet to touch the local memory.
func (t *Transfer) needsBuffer() bool {
	return t.borrows() || t.lane != nil && !t.dropped && (t.left > 0 || !t.writes)
}
