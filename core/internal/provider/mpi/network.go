// Package mpi carries data over the host program's own MPI, through a boot.Host.
//
// A wire is a stream of chunks, each one MPI message. MPI cannot withdraw a send, and gives a freed
// communicator's context to the next one, the program's own included. So a closed network sees to it
// that every message to and from it is matched (ending.go), and lingers for that (linger.go).
package mpi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot"
	"pmr/core/internal/control"
	"pmr/core/internal/provider"
)

// tagPairs is how many pairs of tags fit between the bootstrap's 0 and 32767, which every MPI has.
const tagPairs = 16383

type network struct {
	host       boot.Host
	rank, size int
	context    uint64
	callers    provider.Callers
	creator    int  // a thread's id
	held       bool // the host outlasts its job

	mu      sync.Mutex
	wires   map[int]*wire // by rank
	holders int           // other ranks whose hosts are held too
	counted []bool        // by rank

	ending ending
}

// New makes the network of one communicator. All its ranks do so, with the same context.
func New(_ provider.Host, h boot.Host, context uint64) (provider.Network, error) {
	n := &network{
		host: boot.InTurns(h), rank: h.Rank(), size: h.Size(), context: context,
		callers: callersAt(h.ThreadLevel()), creator: unix.Gettid(), held: h.Hold(),
		wires: map[int]*wire{}, counted: make([]bool, h.Size()),
	}
	advanceLingering()
	return n, nil
}

func callersAt(level int) provider.Callers {
	switch {
	case level >= boot.ThreadMultiple:
		return provider.Anybody
	case level == boot.ThreadSerialized:
		return provider.ProgramThreads
	}
	return provider.CreatorThread
}

func (n *network) Name() string { return "mpi" }

func (n *network) Traits() provider.Traits {
	return provider.Traits{ReadAhead: 256, Borrowed: true, Callers: n.callers}
}

// The tags differ between communicators, so that a chunk left over from one seldom meets another.
func (n *network) chunkTag() int  { return 1 + 2*int(n.context%tagPairs) }
func (n *network) censusTag() int { return n.chunkTag() + 1 }

// mayCall reports whether this thread may call the host.
func (n *network) mayCall() bool {
	return n.callers != provider.CreatorThread || unix.Gettid() == n.creator
}

// Offer is the rank, and whether its host is held.
func (n *network) Offer() []byte {
	offer := append(binary.LittleEndian.AppendUint32(nil, uint32(n.rank)), 0)
	if n.held {
		offer[4] = 1
	}
	return offer
}

func (n *network) readOffer(offer []byte) (rank int, held bool, err error) {
	if len(offer) != 5 {
		return 0, false, errors.New("it does not offer the mpi provider; give all ranks the same PMR_PROVIDER")
	}
	if rank = int(binary.LittleEndian.Uint32(offer)); rank >= n.size {
		return 0, false, fmt.Errorf("it is rank %d, and the MPI communicator has %d ranks", rank, n.size)
	}
	return rank, offer[4] == 1, nil
}

func (n *network) Reaches(offer []byte) error {
	rank, held, err := n.readOffer(offer)
	n.mu.Lock()
	defer n.mu.Unlock()
	if held && rank != n.rank && !n.counted[rank] {
		n.counted[rank] = true
		n.holders++
	}
	return err
}

// lingers reports whether all ranks can outlast Close, and so is the same on all.
func (n *network) lingers() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.held && n.holders == n.size-1
}

func (n *network) Open(_ *control.Peer, offer []byte) (provider.Wire, error) {
	if err := n.Reaches(offer); err != nil {
		return nil, err
	}
	rank, _, _ := n.readOffer(offer)
	n.mu.Lock()
	defer n.mu.Unlock()
	w := newWire(n, rank, receivesAhead)
	n.wires[rank] = w
	return w, nil
}

func (n *network) Close() {
	if n.lingers() {
		beginLingering(n)
	} else if n.mayCall() {
		n.endInTime()
	}
}
