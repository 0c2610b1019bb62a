package mpi

import (
	"encoding/binary"

	"pmr/core/internal/boot"
)

// sendSlots limits the chunks that are under way to one peer. The last is kept for the stream's end.
const sendSlots = 17

// sender is the outgoing half of a wire.
type sender struct {
	route
	slots          slots
	requests       [sendSlots]boot.Request
	first, pending int // the slots in use, in a ring
	ended          bool
	err            error
}

func (s *sender) write(pieces [][]byte) (written int, err error) {
	if s.pending >= sendSlots/2 {
		s.reap()
	}
	if s.err == nil {
		s.err = s.slots.make(sendSlots)
	}
	var rest []byte // of the piece in hand
	for s.err == nil && s.pending < sendSlots-1 && (len(rest) > 0 || len(pieces) > 0) {
		chunk, length := s.freeSlot(), markBytes
		for length < len(chunk) && (len(rest) > 0 || len(pieces) > 0) {
			if len(rest) == 0 {
				rest, pieces = pieces[0], pieces[1:]
			}
			copied := copy(chunk[length:], rest)
			rest, length = rest[copied:], length+copied
		}
		if s.send(chunk[:length]) {
			written += length - markBytes
		}
	}
	return written, s.err
}

func (s *sender) freeSlot() []byte { return s.slots.at((s.first + s.pending) % sendSlots) }

// send starts the chunk that lies in the free slot.
func (s *sender) send(chunk []byte) bool {
	binary.LittleEndian.PutUint64(chunk, s.context)
	request, err := s.host.Send(chunk, s.peer, s.tag)
	if err != nil {
		s.err = s.failure("send to", err)
		return false
	}
	s.requests[(s.first+s.pending)%sendSlots] = request
	s.pending++
	return true
}

// reap frees the slots whose sends are complete.
func (s *sender) reap() {
	for s.pending > 0 && s.err == nil {
		done, _, err := s.host.Test(s.requests[s.first])
		if err != nil {
			s.err = s.failure("send to", err)
		}
		if !done || err != nil {
			return
		}
		s.first = (s.first + 1) % sendSlots
		if s.pending--; s.pending == 0 {
			s.first = 0 // it is still in the cache
		}
	}
}

// end marks the end of the stream, once. It tries even after an error, since the peer waits for it.
func (s *sender) end() {
	if s.ended {
		return
	}
	s.ended = true
	if err := s.slots.make(sendSlots); err != nil {
		s.err = err
		return
	}
	s.send(s.freeSlot()[:markBytes])
}

// release gives the memory up for good if MPI may still read it.
func (s *sender) release() {
	if s.reap(); s.pending == 0 {
		s.slots.Unmap()
	}
}
