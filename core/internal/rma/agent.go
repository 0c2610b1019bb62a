// Package rma carries one-sided accesses to memory that this process has not mapped, and serves
// those of other ranks.
package rma

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/layout"
	"pmr/core/internal/live"
	"pmr/core/internal/relay"
	"pmr/core/internal/transfer"
)

// Caller is the thread that a call runs on.
type Caller = transfer.Caller

// Group is what an Agent needs of its communicator.
type Group struct {
	Endpoint   *transfer.Endpoint
	Context    uint64
	Rank, Size int
	Crowded    bool
	Target     func(rank int) transfer.Target
	Limit      func() time.Duration // for each wait
	Revoked    func() error         // nil until the communicator is
	// Describe makes a wait of the ranks that it lacks, and of words that read on from their names.
	Describe func(ranks []int, words string) live.Wait
	// Network returns the one that reaches a rank, or nil for shared memory.
	Network func(rank int) *relay.Network
	// Unsettled is a word outside the Go heap. While it is 0, the direct entry may skip Fence and Quiet.
	Unsettled *uint32
}

// Space is this rank's part of a heap or a region. Its ID is the same on every rank.
type Space struct {
	ID             uint64
	Address, Bytes uintptr
}

// Spot is an offset in a rank's space. The origin has checked the access against that space's size.
type Spot struct {
	Space  uint64
	Rank   int
	Offset uintptr
}

// Place is an array at a spot. Its Address is that spot's Offset.
type Place struct {
	Spot
	layout.Layout
}

// Agent is a communicator's end of all accesses to and from other ranks. Any thread may call it.
// Accesses travel as requests, which the target serves in order and checks as if it knew nothing
// of the origin.
type Agent struct {
	group  Group
	spaces atomic.Pointer[[]Space] // replaced, never changed
	peers  []atomic.Pointer[peer]  // by rank, made on first use
	dead   []atomic.Bool           // by rank
	fences atomic.Uint64

	mu        sync.Mutex // may be taken under a conduit's lock
	known     []*peer    // only ever appended to
	unsettled []*peer
	settlings list[settling, *settling]
	exposures []exposure
	closed    bool
}

// NewAgent starts to serve a group.
func NewAgent(group Group) (*Agent, error) {
	g := &Agent{group: group, peers: make([]atomic.Pointer[peer], group.Size), dead: make([]atomic.Bool, group.Size)}
	g.spaces.Store(new([]Space))
	wired := false
	for rank := 0; rank < group.Size && !wired; rank++ {
		network := group.Network(rank)
		wired = network != nil && network.Permits(0)
	}
	if err := group.Endpoint.Serve(group.Context, group.Crowded, wired, g.conduitTo); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Agent) conduitTo(rank int) transfer.Conduit {
	if rank >= 0 && rank < g.group.Size {
		if p := g.peer(rank); p != nil {
			return p.conduit
		}
	}
	return nil
}

// peer returns nil if it comes too late to make one.
func (g *Agent) peer(rank int) *peer {
	if p := g.peers[rank].Load(); p != nil {
		return p
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.peers[rank].Load() == nil && !g.closed {
		to := g.group.Target(rank)
		p := &peer{agent: g, rank: rank, wired: to.Route.Network != nil}
		p.conduit = g.group.Endpoint.NewConduit(to, g.group.Context, g.group.Rank, rank, p)
		g.known = append(g.known, p)
		g.peers[rank].Store(p)
	}
	return g.peers[rank].Load()
}

// Bury has a dead rank's requests dropped, also those that have arrived. It takes no lock.
func (g *Agent) Bury(rank int) { g.dead[rank].Store(true) }

// Expose lets other ranks reach a space. None tries before it has returned.
func (g *Agent) Expose(c Caller, space Space) error {
	for rank := range g.group.Size {
		if network := g.group.Network(rank); network != nil && network.Traits().Borrowed {
			if err := g.group.Endpoint.Listen(c, g.group.Target(rank)); err != nil {
				return err
			}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spaces.Store(new(append(slices.Clone(*g.spaces.Load()), space)))
	g.exposeToRDMA(space)
	return nil
}

// Put returns once data is free or, if keep is set, may keep it until Quiet succeeds.
func (g *Agent) Put(c Caller, place *Place, data *layout.Layout, keep bool) error {
	r := request{kind: putRequest, space: place.Space, offset: place.Offset}
	_, err := g.perform(c, place.Rank, &r, &place.Layout, data, keep)
	return err
}

// Get returns once the buffer is filled or, if keep is set, may keep it until Quiet succeeds.
func (g *Agent) Get(c Caller, buffer *layout.Layout, place *Place, keep bool) error {
	r := request{kind: getRequest, space: place.Space, offset: place.Offset}
	_, err := g.perform(c, place.Rank, &r, &place.Layout, buffer, keep)
	return err
}

// PutSignal is a Put, and then an Atomic that nobody awaits, which the target sees in that order.
// That one sets or adds to the 64 bits at an offset in the same space.
func (g *Agent) PutSignal(c Caller, place *Place, data *layout.Layout, signal uintptr, update direct.Atomic) error {
	r := request{kind: putRequest, space: place.Space, offset: place.Offset, signalled: true, signal: signal, atomic: update}
	_, err := g.perform(c, place.Rank, &r, &place.Layout, data, false)
	return err
}

// Accumulate returns once data is free.
func (g *Agent) Accumulate(c Caller, place *Place, data *layout.Layout, op element.Op) error {
	r := request{kind: accumulateRequest, space: place.Space, offset: place.Offset, op: op}
	_, err := g.perform(c, place.Rank, &r, &place.Layout, data, false)
	return err
}

// Atomic has the target's processor apply an operation. Only if fetch is set does it await the old value.
func (g *Agent) Atomic(c Caller, spot Spot, operation direct.Atomic, fetch bool) (uint64, error) {
	r := request{kind: updateRequest, space: spot.Space, offset: spot.Offset, atomic: operation}
	if fetch {
		r.kind = fetchRequest
	}
	return g.perform(c, spot.Rank, &r, nil, nil, false)
}

// Progress takes the steps that are possible now, for a program that polls, and reports whether there was one.
func (g *Agent) Progress(c Caller) bool { return g.group.Endpoint.Sweep(c) }
