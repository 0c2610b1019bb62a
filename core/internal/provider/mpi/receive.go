package mpi

import (
	"encoding/binary"
	"io"

	"pmr/core/internal/boot"
	"pmr/core/internal/offheap"
)

// receivesAhead is how many receives wait for one peer, so that MPI seldom has to buffer a chunk.
const receivesAhead = 4

// receiver is the incoming half of a wire. MPI fills its receives in the order of their posting.
type receiver struct {
	route
	depth          int             // how many slots are used, at most receivesAhead
	slots          offheap.Mapping // made on first use
	requests       [receivesAhead]boot.Request
	first, pending int    // the posted slots, in a ring
	unread         []byte // in the slot before the first
	short          bool   // that chunk is not full
	lost           bool   // a request failed, and MPI may still write its slot
	err            error
}

func (r *receiver) slot(index int) []byte {
	return offheap.Bytes(r.slots.Address+uintptr(index)*chunkBytes, chunkBytes)
}

func (r *receiver) read(pieces [][]byte) (read int, err error) {
	for _, piece := range pieces {
		for len(piece) > 0 {
			// Seldom does more follow a short chunk, and to look would delay what is read.
			if len(r.unread) == 0 && (read > 0 && r.short || !r.next()) {
				return read, r.err
			}
			copied := copy(piece, r.unread)
			piece, r.unread, read = piece[copied:], r.unread[copied:], read+copied
		}
	}
	return read, nil
}

// next takes a chunk, if one has arrived.
func (r *receiver) next() bool {
	for r.err == nil {
		if r.post(); r.pending == 0 {
			return false
		}
		done, length, err := r.host.Test(r.requests[r.first])
		if !done && err == nil {
			return false
		}
		chunk := r.slot(r.first)
		r.first, r.pending = (r.first+1)%r.depth, r.pending-1
		switch {
		case err != nil:
			r.err, r.lost = r.failure("receive from", err), true
		case length < markBytes || length > chunkBytes || binary.LittleEndian.Uint64(chunk) != r.context:
			// It is left over from a communicator that had MPI's context before.
		case length == markBytes:
			r.err = io.EOF
		default:
			r.unread, r.short = chunk[markBytes:length], length < chunkBytes
			return true
		}
	}
	return false
}

// post fills the ring of receives. A failure counts only once those posted before it are read.
func (r *receiver) post() {
	var err error
	if r.slots.Address == 0 {
		r.slots, err = offheap.Private(uintptr(r.depth) * chunkBytes)
	}
	for err == nil && r.pending < r.depth {
		slot := (r.first + r.pending) % r.depth
		if r.requests[slot], err = r.host.Receive(r.slot(slot), r.peer, r.tag); err != nil {
			err = r.failure("receive from", err)
		} else {
			r.pending++
		}
	}
	if r.pending == 0 {
		r.err = err
	}
}

// discard drops what has arrived, and reports whether the stream is over.
func (r *receiver) discard() bool {
	for r.next() {
	}
	r.unread = nil
	return r.err != nil
}

// release withdraws the receives. A chunk that wins the race with that is dropped.
func (r *receiver) release() {
	for ; r.pending > 0; r.pending-- {
		if r.host.Cancel(r.requests[(r.first+r.pending-1)%r.depth]) != nil {
			r.lost = true
		}
	}
	if r.unread = nil; !r.lost {
		r.slots.Unmap()
	}
}
