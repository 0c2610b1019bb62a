package relay

import (
	"bytes"

	"pmr/core/internal/fifo"
	"pmr/core/internal/offheap"
)

const (
	// lendFrom is the length from which a payload is written from where it lies.
	lendFrom = 4 << 10
	// maxPieces limits one write.
	maxPieces = 128
	lineBytes = 64
)

// outbox is the stream's bytes that the wire has not yet taken.
type outbox struct {
	own             fifo.Queue[byte] // headers, and payloads that were copied
	loans           fifo.Queue[loan]
	ownBeforeLoans  int    // the bytes of own that precede the last loan
	queued, written uint64 // positions in the stream
	pieces          [][]byte
}

// loan is a payload that stays in the program's memory until it is written.
type loan struct {
	after int // this many bytes of own lie between the previous loan and this one
	data  []byte
}

func (o *outbox) backlog() uint64 { return o.queued - o.written }

// reserve adds a record, and returns where its payload is to be put at once.
func (o *outbox) reserve(h *header) []byte {
	record := o.own.Extend(headerBytes + int(h.bytes))
	h.encode(record)
	o.queued += uint64(len(record))
	return record[headerBytes:]
}

// add adds a record, whose payload must stay as it is until it is written.
func (o *outbox) add(h *header, payload []byte) {
	if len(payload) < lendFrom {
		copy(o.reserve(h), payload)
		return
	}
	// The kernel copies a write to the start of a page. AMD's processors take three times as long
	// for that if the target lies just past the source in its page, as it would for malloc's blocks.
	h.padding = uint8((uint64(offheap.Address(payload)) - o.backlog() - headerBytes) % lineBytes)
	lead := o.own.Extend(headerBytes + int(h.padding))
	clear(lead)
	h.encode(lead)
	o.loans.Push(loan{o.own.Len() - o.ownBeforeLoans, payload})
	o.ownBeforeLoans = o.own.Len()
	o.queued += uint64(len(lead)) + h.bytes
}

// returnLoans replaces what is lent by copies.
func (o *outbox) returnLoans() {
	for i := range o.loans.Items() {
		lent := &o.loans.Items()[i]
		lent.data = bytes.Clone(lent.data)
	}
}

// gather lists the first bytes of the backlog.
func (o *outbox) gather() [][]byte {
	own, pieces := o.own.Items(), o.pieces[:0]
	for _, lent := range o.loans.Items() {
		if len(pieces)+3 > maxPieces {
			own = nil
			break
		}
		if lent.after > 0 {
			pieces, own = append(pieces, own[:lent.after]), own[lent.after:]
		}
		pieces = append(pieces, lent.data)
	}
	if len(own) > 0 {
		pieces = append(pieces, own)
	}
	o.pieces = pieces
	return pieces
}

// drop forgets the first n bytes, which are written.
func (o *outbox) drop(n int) {
	o.written += uint64(n)
	for n > 0 && o.loans.Len() > 0 {
		lent := o.loans.First()
		own := min(n, lent.after)
		o.own.Drop(own)
		lent.after, o.ownBeforeLoans, n = lent.after-own, o.ownBeforeLoans-own, n-own
		part := min(n, len(lent.data))
		if lent.data, n = lent.data[part:], n-part; len(lent.data) == 0 {
			lent.data = nil
			o.loans.Drop(1)
		}
	}
	o.own.Drop(n)
}
