package relay

import (
	"sync"

	"pmr/core/internal/fifo"
	"pmr/core/internal/provider"
)

const (
	mostPiecesCut = 32
	// A transfer that is dropped must await its pieces, so those of a blocking call are shorter.
	keptPiece     = 1 << 20
	blockingPiece = 128 << 10
)

var spareTransfers = sync.Pool{New: func() any { return new(Transfer) }}

// transferQueue is a wire's transfers, and the pieces that are cut from them.
type transferQueue struct {
	accessor provider.Accessor // nil before the first transfer, and after the end
	traits   provider.AccessTraits
	grants   map[SpaceName]*grant
	bounce   bounce
	failure  error // of the provider; the next Advance ends the wire

	live fifo.Queue[*Transfer]
	// The numbers of the last transfer that is all cut, that has ended, that is a flush, and that is an ended flush.
	cut, ended, flushed, landed uint64

	pieces           fifo.Queue[piece]
	unstarted        fifo.Queue[provider.Access] // the last of the pieces
	started, retired uint64                      // counts of pieces

	unflushed   bool
	lastWritten provider.Source // a byte for the flush to read
}

// piece is what to do once an access has ended.
type piece struct {
	unpacks        *Transfer // or nil
	address, bytes uintptr
	bounceEnd      uint64
}

func (q *transferQueue) hasStarted(t *Transfer) bool {
	return t.number <= q.cut && t.lastPiece <= q.started
}

func (w *Wire) queueTransfer() *Transfer {
	q, t := &w.rdma, spareTransfers.Get().(*Transfer)
	t.progress = progress{wire: w, number: q.ended + uint64(q.live.Len()) + 1}
	q.live.Push(t)
	return t
}

// flushThrough queues a flush, unless one follows that transfer already. It reports whether it did.
func (w *Wire) flushThrough(number uint64) bool {
	if w.ended || w.rdma.flushed >= number {
		return false
	}
	w.queueFlush(nil)
	return true
}

// queueFlush returns the flush's number. Once that has ended, the grant, if there is one, goes back.
func (w *Wire) queueFlush(returned *grant) uint64 {
	t := w.queueTransfer()
	t.grant, w.rdma.flushed = returned, t.number
	return t.number
}

// pollTransfers is Advance's step.
func (w *Wire) pollTransfers() bool {
	started := w.rdma.started
	moved := w.advanceTransfers()
	if w.rdma.started > started { // so a porter stays while there are pieces to start
		w.servedSome = true
	}
	if err := w.rdma.failure; err != nil {
		w.fail(err)
		return true
	}
	return moved
}

// advanceTransfers reports whether anything moved.
func (w *Wire) advanceTransfers() (moved bool) {
	q := &w.rdma
	for q.live.Len() > 0 && q.failure == nil {
		before := q.started + q.retired + q.cut + q.ended
		q.cutPieces()
		if q.unstarted.Len() > 0 {
			n := q.accessor.Start(q.unstarted.Items())
			q.unstarted.Drop(n)
			q.started += uint64(n)
		}
		if q.pieces.Len() > 0 {
			var ended uint64
			ended, q.failure = q.accessor.Ended()
			q.retire(ended)
		}
		if w.endTransfers(); before == q.started+q.retired+q.cut+q.ended {
			break
		}
		moved = true
	}
	return moved
}

func (q *transferQueue) cutPieces() {
	for _, t := range q.live.Items()[q.cut-q.ended:] {
		if t.lane == nil && !q.cutFlush(t) || t.left > 0 && t.after > q.landed {
			return
		}
		for t.left > 0 {
			if !q.cutPiece(t) {
				return
			}
		}
		q.cut++
	}
}

func (q *transferQueue) cutFlush(t *Transfer) bool {
	if q.unflushed {
		address, ok := q.bounce.take(1)
		if !ok {
			return false
		}
		q.unflushed = false
		q.add(t, nil, provider.Access{Verb: provider.FlushAccess, Local: q.bounce.registration, Address: address, Bytes: 1, Remote: q.lastWritten})
	}
	return true
}

func (q *transferQueue) cutPiece(t *Transfer) bool {
	if q.pieces.Len() >= mostPiecesCut {
		return false
	}
	a := provider.Access{Verb: provider.ReadAccess, Local: t.registration, Remote: t.grant.source}
	a.Bytes = min(t.remote.LeftInRun(), q.traits.Longest&^(wordBytes-1))
	var unpacks *Transfer
	if t.registration != nil {
		if a.Bytes = min(a.Bytes, t.local.LeftInRun(), keptPiece); !t.keeps {
			a.Bytes = min(a.Bytes, blockingPiece)
		}
		a.Address = t.local.Skip(a.Bytes)
	} else {
		var ok bool
		a.Local, a.Bytes = q.bounce.registration, min(a.Bytes, q.bounce.longest())
		if a.Address, ok = q.bounce.take(a.Bytes); !ok {
			return false
		}
		if t.writes {
			t.pack(a.Address, a.Bytes)
		} else {
			unpacks = t
		}
	}
	a.Remote.Address += uint64(t.remote.Skip(a.Bytes))
	if t.left -= a.Bytes; t.writes {
		a.Verb, q.unflushed, q.lastWritten = provider.WriteAccess, true, a.Remote
	}
	q.add(t, unpacks, a)
	return true
}

func (q *transferQueue) add(t, unpacks *Transfer, a provider.Access) {
	q.unstarted.Push(a)
	q.pieces.Push(piece{unpacks, a.Address, a.Bytes, q.bounce.taken})
	t.lastPiece = q.retired + uint64(q.pieces.Len())
}

func (q *transferQueue) retire(ended uint64) {
	for ; q.retired < ended; q.retired++ {
		p := q.pieces.First()
		if p.unpacks != nil && !p.unpacks.dropped {
			p.unpacks.unpack(p.address, p.bytes)
		}
		q.bounce.freed = p.bounceEnd
		q.pieces.Drop(1)
	}
	if q.pieces.Len() == 0 { // the first lines are likely to be in the cache
		q.bounce.taken, q.bounce.freed = 0, 0
	}
}

// endTransfers ends the leading ones that have no pieces left.
func (w *Wire) endTransfers() {
	for q := &w.rdma; q.ended < q.cut && (*q.live.First()).lastPiece <= q.retired; {
		if t := *q.live.First(); t.lane == nil {
			if q.landed = t.number; t.grant != nil {
				w.sendKeyNote(keyNote{Step: keyReturned, Space: t.grant.name})
			}
		}
		q.endFirst()
	}
}

func (q *transferQueue) endFirst() {
	t := *q.live.First()
	q.live.Drop(1)
	q.ended, t.ended = t.number, true
	if t.registration != nil && t.lender == nil {
		t.registration.Close()
	}
	if !t.held {
		if t.failure != nil && !t.dropped {
			t.lane.fail(t.failure)
		}
		spareTransfers.Put(t)
	}
}

// abandon follows the closing of the provider's wire.
func (q *transferQueue) abandon() {
	for q.live.Len() > 0 {
		if t := *q.live.First(); t.held && t.failure == nil { // the lane knows of the others
			t.failure = ErrWireEnded
		}
		q.endFirst()
	}
	q.bounce.close()
	q.accessor, q.grants, q.cut = nil, nil, q.ended
	q.pieces, q.unstarted = fifo.Queue[piece]{}, fifo.Queue[provider.Access]{}
}

// needsPeer reports whether transfers wait for the peer to read its wire.
func (q *transferQueue) needsPeer() bool { return q.live.Len() > 0 && !q.traits.Unattended }
