package core

import (
	"fmt"
	"math"
	"sync"

	"golang.org/x/sys/unix"

	"pmr/core/internal/collective"
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/offheap"
)

const blockTopic = "block"

// SharedAlloc maps one zeroed block in all ranks, or fails on all. Rank 0 makes it, and passes its
// descriptor over the control plane. The mapping and the descriptor become the caller's.
func (c *Comm) SharedAlloc(caller Caller, bytes uint64) (Region, error) {
	if bytes > math.MaxInt64 {
		return Region{}, c.fail(fault.Argument, "%d bytes are past the address space; is the size negative?", bytes)
	}
	ranks := council{c, caller, collective.SharedAlloc}
	bounds, err := ranks.least(int64(bytes), -int64(bytes))
	switch {
	case err != nil:
		return Region{}, err
	case len(c.ranksWhere(c.isNear)) < c.size:
		return Region{}, c.fail(fault.Argument, "ranks on several hosts cannot share memory; use the communicator that split_host gives")
	case bounds[0] != -bounds[1]:
		return Region{}, c.fail(fault.Argument, "the ranks ask for shared arrays of from %d to %d bytes; give the same size on all",
			bounds[0], -bounds[1])
	}
	c.offspring++
	size := uintptr(max(bytes, 1))
	block := sharedBlock{name: mix(c.context, c.offspring), bytes: size, committed: size, ranks: c.ranksWhere(c.isNear), fd: control.NoFile}
	if err := block.share(ranks); err != nil {
		block.Unmap()
		_ = unix.Close(block.fd)
		return Region{}, err
	}
	return Region{Address: block.Address, Bytes: block.Bytes, FD: block.fd}, nil
}

// sharedBlock is memory that some ranks of a host map. The first of them makes it.
type sharedBlock struct {
	offheap.Mapping
	name      uint64
	ranks     []int
	bytes     uintptr
	committed uintptr // how much of it the machine must be able to hold
	alignment uintptr // or 0 for a page's
	fd        int
}

// share fails on all the council's ranks or on none. Even then the mapping and the descriptor are the caller's.
func (b *sharedBlock) share(all council) (err error) {
	c := all.comm
	makes := c.rank == b.ranks[0]
	if makes {
		err = b.make(c)
	}
	if err = all.judge(all.trouble(err)); err != nil {
		if !makes {
			c.session.blocks.refuse(b.name)
		}
		return err
	}
	if !makes {
		if b.fd, err = c.awaitBlock(all.caller, b.name, b.ranks[0]); err == nil {
			b.Mapping, err = offheap.Open(b.fd, b.bytes, true)
		}
	}
	if err == nil && b.alignment != 0 {
		err = b.Align(b.alignment)
	}
	return all.judge(all.trouble(err))
}

func (b *sharedBlock) make(c *Comm) error {
	// The kernel refuses private pages if there cannot be that many, but not shared ones.
	trial, err := offheap.Private(b.committed)
	if err != nil {
		return err
	}
	trial.Unmap()
	if b.Mapping, b.fd, err = offheap.Shared("pmr-shared", b.bytes); err != nil {
		return err
	}
	return c.passBlock(b.name, b.fd, b.ranks[1:])
}

func (c *Comm) passBlock(name uint64, fd int, ranks []int) error {
	for _, rank := range ranks {
		if err := c.target(rank).Peer.Send(blockTopic, name, fd); err != nil {
			return err
		}
	}
	return nil
}

// awaitBlock returns the descriptor that a rank has passed, which becomes the caller's.
func (c *Comm) awaitBlock(caller Caller, name uint64, rank int) (int, error) {
	maker, limit, fd := c.target(rank).Peer, c.limit(), control.NoFile
	err := c.session.endpoint.Await(caller, limit, true, goalFunc(func() (direct.Progress, error) {
		gone := maker.Fate() != control.Alive // read first: all that it sent is then handled
		if passed, arrived := c.session.blocks.LoadAndDelete(name); arrived {
			fd = passed.(int)
			return direct.Finished, nil
		}
		if gone {
			return direct.Stalled, c.blame(c.fail(fault.PeerFailed, "rank %d ended before it had passed its shared memory on", rank), rank)
		}
		return direct.Stalled, c.session.endpoint.Node.Failure()
	}), func(Caller) live.Wait { return c.lackingRanks([]int{rank}, "to pass its shared memory on") })
	if err != nil {
		c.session.blocks.refuse(name)
	}
	switch early := c.endedEarly(err, limit, fmt.Sprintf("rank %d's shared memory", rank), rank); {
	case early != nil:
		return fd, early
	case err == nil && fd == control.NoFile:
		return fd, fmt.Errorf("cannot take shared memory from another rank: %w", unix.EMFILE)
	}
	return fd, err
}

type goalFunc func() (direct.Progress, error)

func (g goalFunc) Poll(Caller) (direct.Progress, error) { return g() }

// blockInbox holds the descriptors that have arrived, by their blocks' names.
type blockInbox struct{ sync.Map }

func (s *session) serveBlocks() {
	control.Handle(s.endpoint.Node, blockTopic, func(_ *control.Peer, name uint64, fd int) {
		kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			kept = control.NoFile
		}
		if _, refused := s.blocks.LoadOrStore(name, kept); refused {
			_ = unix.Close(kept)
		}
		s.endpoint.Host.Bell.Ring()
	})
}

// refuse closes the descriptor of an allocation that has failed, now or when it arrives.
func (inbox *blockInbox) refuse(name uint64) {
	if fd, arrived := inbox.Swap(name, control.NoFile); arrived {
		_ = unix.Close(fd.(int))
	}
}
