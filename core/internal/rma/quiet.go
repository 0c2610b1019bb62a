package rma

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"pmr/core/internal/direct"
	"pmr/core/internal/transfer"
)

// settling is a call that has sent a flush to several peers. It is that call's Goal.
type settling struct {
	links[settling]
	peers   []*peer
	flushes []*access
	done    int // leading flushes
}

// Fence orders earlier accesses to each rank before later ones. A later one to a rank of this host
// may be a plain store.
func (g *Agent) Fence(c Caller) error {
	g.fences.Add(1)
	return g.settle(c, false)
}

// Quiet waits until all earlier accesses are complete, and reports the first that failed. A Loss
// covers all ranks that are lost, so that the next quiet can succeed.
func (g *Agent) Quiet(c Caller) error { return g.settle(c, true) }

// Unsettled reports whether a quiet has anything to wait for, or to report.
func (g *Agent) Unsettled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.unsettled) > 0
}

// settle leaves out the peers over wires, whose requests keep their order, unless it is for a quiet.
func (g *Agent) settle(c Caller, quiet bool) error {
	if err := g.group.Revoked(); err != nil {
		return err
	}
	g.mu.Lock()
	s := g.settlings.take()
	s.peers, s.flushes, s.done = append(s.peers[:0], g.unsettled...), s.flushes[:0], 0
	g.mu.Unlock()

	var err error
	for _, p := range s.peers {
		if quiet || !p.wired {
			err = cmp.Or(err, s.flush(c, p))
		}
	}
	if err == nil {
		const accesses = "this rank's earlier accesses"
		if err = g.await(c, s, accesses, s.awaited); err != nil {
			err = stall(err, accesses, s.awaited()...)
		}
	}
	for _, a := range s.flushes {
		err = a.peer.conclude(a, quiet, err)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.settlings.push(s)
	return err
}

func (s *settling) flush(c Caller, p *peer) error {
	p.conduit.Lock()
	defer p.conduit.Unlock()
	if err := p.open(c); err != nil {
		return err
	}
	a := p.newAccess(&request{kind: flushRequest})
	a.held, a.covers, s.flushes = true, p.unsettled, append(s.flushes, a)
	if p.over {
		p.finish(a, nil)
	} else {
		p.conduit.Start(c, true)
	}
	return nil
}

// awaited returns the ranks that have yet to answer, in rising order.
func (s *settling) awaited() (ranks []int) {
	for i, a := range s.flushes[s.done:] {
		a.peer.conduit.Lock()
		if i == 0 || !a.returns() {
			ranks = append(ranks, a.peer.rank)
		}
		a.peer.conduit.Unlock()
	}
	slices.Sort(ranks)
	return ranks
}

// Poll leaves the later peers to the wait, which advances all that is busy.
func (s *settling) Poll(c Caller) (direct.Progress, error) {
	for moved := false; s.done < len(s.flushes); s.done, moved = s.done+1, true {
		if progress, err := s.flushes[s.done].Poll(c); progress != direct.Finished {
			return transfer.ProgressOf(moved || progress == direct.Moved, false), err
		}
	}
	return direct.Finished, nil
}

// conclude releases a flush. For a quiet it adds the peer's failure to the one so far, if both can be reported at once.
func (p *peer) conclude(flush *access, quiet bool, failure error) error {
	p.conduit.Lock()
	defer p.conduit.Unlock()
	defer p.release(flush)
	if flush.in != nil || !p.landed(flush) {
		p.drop(flush, nil)
		return failure
	}
	if p.takeLaneFailure(); quiet && failure == nil {
		failure, p.failure = p.failure, nil
	} else if _, lost := errors.AsType[*Loss](p.failure); lost && quiet {
		if first, ok := errors.AsType[*Loss](failure); ok {
			first.Others, p.failure = append(first.Others, p.rank), nil
		}
	}
	if p.listed && p.unsettled == flush.covers && p.failure == nil {
		p.listed = false
		p.agent.unlist(p)
	}
	return failure
}

func (g *Agent) list(p *peer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsettled = append(g.unsettled, p)
	g.showUnsettled()
}

func (g *Agent) unlist(p *peer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	index := slices.Index(g.unsettled, p)
	g.unsettled = slices.Delete(g.unsettled, index, index+1)
	g.showUnsettled()
}

func (g *Agent) showUnsettled() {
	if !g.closed { // the word may be freed by now
		atomic.StoreUint32(g.group.Unsettled, uint32(len(g.unsettled)))
	}
}
