package rma

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/layout"
	"pmr/core/internal/live"
	"pmr/core/internal/relay"
	"pmr/core/internal/transfer"
)

// maxQueued bounds the accesses to one rank that wait for room after their calls have returned.
const maxQueued = 128

// access is a request at its origin. It is its caller's Goal.
type access struct {
	links[access]
	standing
	place layout.Layout
	local flow
}

// standing is the part of an access that each use begins afresh.
type standing struct {
	request
	peer   *peer
	in     *accesses // nil once it has ended, and while it is held
	epoch  uint64    // the fences before it
	number uint64

	keep    bool // its call may return while it uses the program's memory
	held    bool // a call has yet to release it
	begun   bool // its request has left, and data is to follow
	silent  bool // a flush that has sent nothing
	dropped bool // it uses no memory, and nobody cares how it ends

	transfer *relay.Transfer // while RDMA carries it
	follows  uint64          // the last transfer that must precede a signal, or the end of a flush

	covers uint64 // for a flush, the peer's count of unsettled accesses
	old    uint64
	err    error
}

// newAccess queues a request. The lock is held until its layouts are set.
func (p *peer) newAccess(r *request) *access {
	a := p.free.take()
	a.standing = standing{request: *r, peer: p, epoch: p.agent.fences.Load()}
	a.local.Bytes, a.local.left, a.local.lentUntil = 0, 0, 0
	p.move(a, &p.queued)
	return a
}

// perform makes an access, and waits for as long as its call must. place and local are nil for an atomic.
func (g *Agent) perform(c Caller, rank int, r *request, place, local *layout.Layout, keep bool) (old uint64, err error) {
	if err := g.group.Revoked(); err != nil {
		return 0, err
	}
	p := g.peer(rank)
	if p == nil {
		return 0, ErrClosed
	}
	p.conduit.Lock()
	defer p.conduit.Unlock()
	if err := p.open(c); err != nil {
		return 0, err
	}
	if p.over {
		return 0, p.gone(r.kind)
	}
	a := p.newAccess(r)
	if a.held, a.keep = true, keep; place != nil {
		a.place, a.local.Layout = *place, *local
		a.local.begin()
	}
	if keep || !r.kind.answered() {
		p.unsettle()
	}
	p.conduit.Start(c, r.signalled || !keep && (r.kind.answered() || a.local.Bytes >= relay.LendFrom))
	if !a.returns() {
		p.conduit.Unlock()
		err = g.await(c, a, r.kind.String(), func() []int { return []int{rank} })
		p.conduit.Lock()
	}
	if err != nil && !a.returns() {
		p.drop(a, nil)
		p.conduit.Reclaim()
		p.unsettle()
		p.release(a)
		return 0, stall(err, r.kind.String(), rank)
	}
	if a.err == nil && p.over && !r.kind.answered() && p.confirmed < a.number {
		a.err = p.gone(r.kind)
	}
	old, err = a.old, a.err
	p.release(a)
	return old, err
}

func (g *Agent) await(c Caller, goal transfer.Goal, access string, awaited func() []int) error {
	return g.group.Endpoint.Await(c, g.group.Limit(), g.group.Crowded, goal, func(Caller) live.Wait {
		return g.group.Describe(awaited(), "to serve "+access)
	})
}

// returns reports whether the access needs its call no longer.
func (a *access) returns() bool {
	p := a.peer
	switch {
	case a.dropped:
		return true
	case a.keep:
		return a.in != &p.queued || p.queued.count <= maxQueued
	}
	return a.in == nil && (a.local.lentUntil == 0 || p.over || !p.conduit.Lent(a.local.lentUntil)) && p.landed(a)
}

// release ends a call's hold.
func (p *peer) release(a *access) {
	if a.held = false; a.in == nil {
		p.move(a, &p.free)
	}
}

func (a *access) Poll(c Caller) (direct.Progress, error) {
	p := a.peer
	p.conduit.Lock()
	defer p.conduit.Unlock()
	moved := !a.returns() && p.conduit.Advance(c)
	if a.returns() {
		return direct.Finished, nil
	}
	if err := p.agent.group.Revoked(); err != nil || moved {
		return direct.Moved, err
	}
	return direct.Stalled, p.conduit.Stranded(c)
}
