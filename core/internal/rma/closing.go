package rma

import (
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

// partingPatience ends the wait for a peer that takes nothing: its process is stopped or, over
// another library, its program makes no calls.
const partingPatience = 2 * time.Second

// Withdraw returns once no other rank can touch a space, and no access to it keeps the program's memory.
func (g *Agent) Withdraw(c Caller, id uint64) {
	space, found := findSpace(*g.spaces.Load(), id)
	if !found {
		return
	}
	g.deliver(c)
	g.mu.Lock()
	g.spaces.Store(new(slices.DeleteFunc(slices.Clone(*g.spaces.Load()), func(s Space) bool { return s.ID == id })))
	g.mu.Unlock()
	g.dropAccesses(c, space)
	g.withdrawFromRDMA(c, id)
	g.group.Endpoint.Host.Bell.Ring()
}

// Vacate returns once no access keeps memory that is about to be unmapped. It is for a heap that this
// agent does not expose, which can still hold the buffer of an access to another space.
func (g *Agent) Vacate(c Caller, space Space) {
	g.deliver(c)
	g.dropAccesses(c, space)
}

func (g *Agent) dropAccesses(c Caller, space Space) {
	g.mu.Lock()
	peers := g.known
	g.mu.Unlock()
	for _, p := range peers {
		p.withdraw(c, space)
	}
}

func (p *peer) withdraw(c Caller, space Space) {
	p.conduit.Lock()
	defer p.conduit.Unlock()
	if p.over || !p.opened {
		return
	}
	p.stopServing(space.ID)
	for _, in := range [...]*accesses{&p.queued, &p.carried, &p.awaited} {
		for a := range in.all {
			usesIt := a.local.Bytes > 0 && a.local.Touches(space.Address, space.Address+space.Bytes)
			if a.kind != flushRequest && (a.space == space.ID || usesIt) {
				if p.drop(a, ErrClosed); p.over {
					return
				}
			}
		}
	}
	p.conduit.Reclaim()
	p.conduit.Start(c, true)
}

// Close follows the withdrawal of every space. It delivers what was put.
func (g *Agent) Close(c Caller) error {
	g.deliver(c)
	g.mu.Lock()
	g.closed = true
	peers := g.known
	g.mu.Unlock()
	for _, p := range peers {
		p.conduit.Lock()
		if !p.over {
			if p.opened {
				p.conduit.Start(c, true)
				p.sendTally()
			}
			p.end(nil)
		}
		p.conduit.Close(c)
		p.conduit.Unlock()
	}
	g.group.Endpoint.StopServing(g.group.Context)
	return nil
}

// deliver waits until the conduits have taken the puts that were kept, for as long as they go on to.
// A revocation has ended them.
func (g *Agent) deliver(c Caller) {
	if g.group.Revoked() != nil {
		return
	}
	g.mu.Lock()
	goal := &delivery{peers: slices.Clone(g.unsettled), movedAt: transfer.Now(), patience: min(g.group.Limit(), partingPatience)}
	g.mu.Unlock()
	_ = g.group.Endpoint.Await(c.Patient(), transfer.Forever, g.group.Crowded, goal, func(c Caller) live.Wait { // it has no way to fail
		var ranks []int
		for _, p := range goal.peers {
			if p.undelivered(c) > 0 {
				ranks = append(ranks, p.rank)
			}
		}
		return g.group.Describe(ranks, "to take this rank's last puts")
	})
}

type delivery struct {
	peers             []*peer
	movedAt, patience time.Duration
	left              uintptr
}

func (d *delivery) Poll(c Caller) (direct.Progress, error) {
	left := uintptr(0)
	for _, p := range d.peers {
		left += p.undelivered(c)
	}
	moved := left != d.left
	if d.left = left; moved {
		d.movedAt = transfer.Now()
	}
	return transfer.ProgressOf(moved, left == 0 || transfer.Now()-d.movedAt > d.patience), nil
}

// undelivered measures what closing would lose now.
func (p *peer) undelivered(c Caller) (left uintptr) {
	p.conduit.Lock()
	defer p.conduit.Unlock()
	if p.over || p.conduit.Stranded(c) != nil {
		return 0
	}
	if p.conduit.Advance(c); !p.over && !p.conduit.Established() {
		left++
	}
	for _, in := range [...]*accesses{&p.queued, &p.carried} {
		for a := range in.all {
			if !a.kind.answered() {
				left += 1 + a.local.left
			}
		}
	}
	return left
}
