package rma

import (
	"errors"
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/relay"
	"pmr/core/internal/transfer"
)

// A put or a get at the head of a peer's queue goes by RDMA if it can, in the peer's lane. Lane and
// requests each keep their own order, so after a fence each waits for the other.

const (
	// signalledFrom is the length under which data travels with its signal, which is served anyway.
	signalledFrom = 16 << 10
	// confirmFrom is the length from which RDMA is worth a round trip to confirm earlier requests.
	confirmFrom = 64 << 10
)

// choice is the way that an access takes.
type choice uint8

const (
	asRequest choice = iota
	byRDMA
	notYet
)

// openLane follows the opening of the conduit.
func (p *peer) openLane() {
	if channel := p.conduit.Channel(); channel != nil {
		p.lane = channel.Wire().Lane(p.agent.group.Context)
	}
}

// choose is for the first queued access.
func (p *peer) choose(a *access) choice {
	if a.epoch != p.epoch {
		p.epoch, p.fencedWrite = a.epoch, p.lastWrite
	}
	suits := (a.kind == putRequest || a.kind == getRequest) && (!a.signalled || a.local.left >= signalledFrom) &&
		relay.Suits(&a.place) && p.lane.Ready(a.space)
	switch {
	case a.transfer != nil: // its signal is to follow
		return notYet
	case suits && p.confirmed >= p.fencedWrite:
		if p.lane.Full() {
			return notYet
		}
		return byRDMA
	case suits && a.local.left >= confirmFrom:
		p.askToConfirm()
		return notYet
	case p.lane.Precedes(max(p.lane.Fenced(a.epoch), a.follows)):
		return asRequest
	}
	return notYet
}

// askToConfirm sends a flush ahead of the queue, unless an answer that is due will do.
func (p *peer) askToConfirm() {
	if p.lastAsked < p.fencedWrite {
		flush := p.newAccess(&request{kind: flushRequest})
		if p.sendHead(flush) {
			p.move(flush, &p.awaited)
		} else {
			p.finish(flush, nil)
		}
	}
}

func (p *peer) carry(a *access) {
	writes := a.kind == putRequest
	a.transfer = p.lane.Start(&relay.Request{
		Space: a.space, Local: &a.local.Layout, Remote: &a.place, Writes: writes, Keep: a.keep, Epoch: a.epoch,
	})
	if a.signalled {
		a.follows = p.lane.Written()
	}
	if p.collect(a); a.transfer != nil && !a.signalled {
		p.move(a, &p.carried)
	}
}

// collect ends an access whose transfer needs it no longer. A signal then follows as an empty put.
func (p *peer) collect(a *access) {
	if a.transfer == nil || !a.transfer.Done() {
		return
	}
	err := a.transfer.Release()
	if a.transfer = nil; a.signalled && err == nil {
		a.place, a.local.left = layout.Layout{}, 0
	} else {
		p.finish(a, p.explain(err, a.kind))
	}
}

func (p *peer) collectAll() {
	for a := range p.carried.all {
		p.collect(a)
	}
	if a := p.queued.first; a != nil {
		p.collect(a)
	}
}

// abandon ends an access, and returns once its transfer leaves its memory alone. The wire may end for that.
func (p *peer) abandon(a *access, cause error) {
	abandoned := a.transfer
	a.transfer = nil
	p.finish(a, cause)
	abandoned.Abandon()
}

func (p *peer) explain(failure error, access kind) error {
	switch {
	case failure == nil:
		return nil
	case errors.Is(failure, relay.ErrWithdrawn):
		return p.refusal(withdrawn, access)
	case errors.Is(failure, relay.ErrWireEnded):
		fate, cause := p.lane.Fate()
		return &Loss{Rank: p.rank, Access: access.String(), Fate: fate, Cause: cause}
	}
	return fault.New(fault.Handle, "an access to rank %d was given up, because %v; call pmr_quiet before closing that", p.rank, failure)
}

// landed reports whether the transfers before a flush are complete. It is first asked as that leaves the queue.
func (p *peer) landed(flush *access) bool {
	if p.lane == nil || flush.kind != flushRequest {
		return true
	}
	if flush.follows == 0 {
		flush.follows = p.lane.Unsettled()
	}
	return p.lane.Landed(flush.follows)
}

func (p *peer) takeLaneFailure() {
	if p.lane != nil && p.failure == nil {
		p.failure = p.explain(p.lane.TakeFailure(), 0)
	}
}

// exposure is a space as RDMA reaches it.
type exposure struct {
	id uint64
	*relay.Exposure
}

// exposeToRDMA needs the agent's lock.
func (g *Agent) exposeToRDMA(space Space) {
	name := relay.SpaceName{Context: g.group.Context, ID: space.ID}
	g.exposures = append(g.exposures, exposure{space.ID, g.group.Endpoint.Expose(name, space.Address, space.Bytes)})
}

// withdrawFromRDMA waits for the peers to give their keys back, as going on without can break connections.
func (g *Agent) withdrawFromRDMA(c Caller, id uint64) {
	g.mu.Lock()
	index := slices.IndexFunc(g.exposures, func(x exposure) bool { return x.id == id })
	x := g.exposures[index]
	g.exposures = slices.Delete(g.exposures, index, index+1)
	g.mu.Unlock()

	goal := withdrawal{x.Withdraw()}
	defer goal.Close()
	describe := transfer.Saying("other ranks to give back the keys of a heap or region")
	await := func(limit time.Duration) error {
		return g.group.Endpoint.Await(c, limit, g.group.Crowded, goal, describe)
	}
	if await(g.group.Limit()) != nil {
		c = c.Patient()
		_ = await(partingPatience) // Close deals with what is left
	}
}

type withdrawal struct{ *relay.Withdrawal }

func (w withdrawal) Poll(c transfer.Caller) (direct.Progress, error) {
	return w.Withdrawal.Poll(c.ID()), nil
}
