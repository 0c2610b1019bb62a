package core

import (
	"slices"
	"sync/atomic"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/live"
	"pmr/core/internal/offheap"
	"pmr/core/internal/transfer"
)

const (
	recallTopic = "recall"
	// recalled is set in a count of visits until that visitor's direct calls have ended.
	recalled = 1 << 30
	// recallPatience ends the wait for a neighbour whose process is stopped.
	recallPatience = 2 * time.Second
	// doorLines keeps what is often written away from what every access reads.
	doorLines = 128
)

// doors has a seat for each rank that shares memory with this one. Behind each door, its rank counts
// its visits to each other seat, so that those of one that dies inside can be left out.
type doors struct {
	start    uintptr
	ranks    []int // by seat
	own      int
	lent     bool        // this rank's part is the program's memory, and its neighbours map it
	deserted atomic.Bool // all ranks have come to close, so none makes an access
}

func doorBytes(seats int) uintptr { return doorLines + roundUp(4*uintptr(seats), doorLines) }

func (d *doors) address(seat int) uintptr { return d.start + uintptr(seat)*doorBytes(len(d.ranks)) }

func (d *doors) at(seat int) *direct.Door { return (*direct.Door)(offheap.At(d.address(seat))) }

func (d *doors) visits(from, to int) *atomic.Int32 {
	return (*atomic.Int32)(offheap.At(d.address(from) + doorLines + 4*uintptr(to)))
}

// borrows reports whether a share is mapped memory that its rank's program goes on to use after closing.
func (h *Heap) borrows(share *direct.Share, rank int) bool {
	return h.blocks == nil && share.Mapped != 0 && rank != h.comm.rank
}

// visit comes before an access to a neighbour's region. It returns the count to take 1 from
// afterwards, or nil if the door is closed.
func (h *Heap) visit(rank int) *atomic.Int32 {
	seat, neighbour := slices.BinarySearch(h.doors.ranks, rank)
	if !neighbour { // so its door is a dead rank's
		return nil
	}
	visits := h.doors.visits(h.doors.own, seat)
	if visits.Add(1); h.share(rank).Door.Closed() {
		visits.Add(-1)
		return nil
	}
	return visits
}

// closeDoor returns once no neighbour is inside an access to this rank's region. A heap's memory
// is unmapped here, so a late access to it harms nobody.
func (h *Heap) closeDoor(caller Caller) {
	c, d, why := h.comm, &h.doors, direct.Withdrawn
	if c.revoked() != nil {
		why = direct.WithdrawnRevoked
	}
	if d.at(d.own).Close(why); h.blocks != nil {
		return
	}
	if d.lent && !d.deserted.Load() {
		h.recallDirectCalls()
	}
	began, seat := transfer.Now(), 0
	_ = c.session.endpoint.Await(caller.Patient(), transfer.Forever, true, transfer.Unannounced(func() (direct.Progress, error) {
		for ; seat < len(d.ranks); seat++ {
			visits := d.visits(seat, d.own).Load()
			if visits != 0 && (visits != recalled || transfer.Now()-began < recallPatience) && !h.hasEnded(d.ranks[seat]) {
				return direct.Stalled, nil
			}
		}
		return direct.Finished, nil
	}), func(Caller) live.Wait {
		return c.lackingRanks(d.ranks[seat:seat+1], "to end an access to a region that is being closed")
	})
}

type recall struct {
	Heap uint64
	Seat int
}

// recallDirectCalls has each neighbour await its direct calls, which count no visits.
func (h *Heap) recallDirectCalls() {
	d := &h.doors
	for seat, rank := range d.ranks {
		if !h.share(rank).Door.Closed() {
			d.visits(seat, d.own).Or(recalled)
			_ = h.comm.target(rank).Peer.Send(recallTopic, recall{h.id, d.own}, control.NoFile) // then the patience ends the wait
		}
	}
}

func (s *session) takeRecall(_ *control.Peer, r recall, _ int) {
	go func() {
		transfer.AwaitDirectCallsBeside(nil)
		s.heaps.with(r.Heap, func(h *Heap) {
			if d := &h.doors; r.Seat >= 0 && r.Seat < len(d.ranks) {
				d.visits(d.own, r.Seat).And(^int32(recalled))
			}
		})
	}()
}
