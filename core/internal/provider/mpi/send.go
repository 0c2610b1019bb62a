package mpi

import (
	"encoding/binary"
	"slices"

	"pmr/core/internal/boot"
	"pmr/core/internal/offheap"
)

const (
	blockBytes  = 4 * chunkBytes
	spareBlocks = 32
	// reapFrom is how many sends may go untested.
	reapFrom = 8
)

// block is memory for chunks, outside the Go heap.
type block struct {
	offheap.Mapping
	used   uintptr
	chunks int // whose sends are unfinished
}

// sender is the outgoing half of a wire. It takes all that is written, since the peer's program may
// not look until this one has gone on; the credits of the layer above bound that.
type sender struct {
	route
	blocks   []block // oldest first; the last is being filled
	spare    []block
	requests []boot.Request // oldest first
	lost     bool           // a request failed, and MPI may still read its block
	ended    bool
	err      error
}

func (s *sender) write(pieces [][]byte) (written int, err error) {
	if len(s.requests) >= reapFrom {
		s.reap()
	}
	total := 0
	for _, piece := range pieces {
		total += len(piece)
	}
	var rest []byte // of the piece in hand
	for written < total && s.err == nil {
		chunk := s.room(min(total-written+markBytes, chunkBytes))
		for at := markBytes; at < len(chunk); {
			if len(rest) == 0 {
				rest, pieces = pieces[0], pieces[1:]
			}
			copied := copy(chunk[at:], rest)
			rest, at = rest[copied:], at+copied
		}
		if s.send(chunk) {
			written += len(chunk) - markBytes
		}
	}
	return written, s.err
}

// room returns the place of the next chunk, or nil after an error.
func (s *sender) room(length int) []byte {
	if len(s.blocks) == 0 || s.filling().used+uintptr(length) > blockBytes {
		if len(s.spare) == 0 {
			memory, err := offheap.Private(blockBytes)
			if err != nil {
				s.err = err
				return nil
			}
			s.spare = append(s.spare, block{Mapping: memory})
		}
		last := len(s.spare) - 1
		s.blocks, s.spare = append(s.blocks, s.spare[last]), s.spare[:last]
	}
	return offheap.Bytes(s.filling().Address+s.filling().used, uintptr(length))
}

func (s *sender) filling() *block { return &s.blocks[len(s.blocks)-1] }

// send starts a chunk from room.
func (s *sender) send(chunk []byte) bool {
	if chunk == nil {
		return false
	}
	binary.LittleEndian.PutUint64(chunk, s.context)
	request, err := s.host.Send(chunk, s.peer, s.tag)
	if err != nil {
		s.err = s.failure("send to", err)
		return false
	}
	s.requests = append(s.requests, request)
	s.filling().chunks++
	s.filling().used += (uintptr(len(chunk)) + 63) &^ 63 // whole cache lines
	return true
}

// busy reports whether a send is unfinished that can still finish.
func (s *sender) busy() bool { return len(s.requests) > 0 && !s.lost }

// reap frees the room of the sends that are complete.
func (s *sender) reap() {
	complete := 0
	for ; complete < len(s.requests) && !s.lost; complete++ {
		done, _, err := s.host.Test(s.requests[complete])
		if err != nil {
			s.err, s.lost = s.failure("send to", err), true
		}
		if !done || s.lost {
			break
		}
		if s.blocks[0].chunks--; s.blocks[0].chunks == 0 {
			s.retireOldest()
		}
	}
	s.requests = slices.Delete(s.requests, 0, complete)
}

func (s *sender) retireOldest() {
	if oldest := s.blocks[0].Mapping; len(s.spare) < spareBlocks {
		s.spare = append(s.spare, block{Mapping: oldest})
	} else {
		oldest.Unmap()
	}
	s.blocks = slices.Delete(s.blocks, 0, 1)
}

// end marks the end of the stream, once. It tries even after an error, since the peer waits for it.
func (s *sender) end() {
	if !s.ended {
		s.ended = true
		s.send(s.room(markBytes))
	}
}

// release keeps for good the memory that MPI may still read.
func (s *sender) release() {
	for _, b := range slices.Concat(s.blocks, s.spare) {
		if b.chunks == 0 {
			b.Unmap()
		}
	}
	s.blocks, s.spare = nil, nil
}
