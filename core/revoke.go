package core

import (
	"fmt"
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/transfer"
)

// handOverLimit is reached only if some rank is stopped, or its host is silent.
const handOverLimit = 250 * time.Millisecond

// Revoke ends the communicator's pending and later calls on every rank. It does not wait.
func (c *Comm) Revoke(caller Caller) {
	dead := c.deadRanks() // the likely reason, which must not arrive after the revocation
	c.announceRevocation(&notice{
		Context: c.context, All: true, Code: fault.Revoked, Cause: fmt.Sprintf("rank %d revoked it", c.label(c.rank)),
		Ranks: dead[:min(len(dead), blamedRanks)], Died: true,
	})
	c.session.endpoint.PushMail(caller)
}

func (c *Comm) announceRevocation(n *notice) {
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.comms[c.context] != c || !n.supersedes(c.notice.Load()) {
		return
	}
	c.spreadLocked(n)
	// Over the host's library, the ranks between this one and one that waits for it may be outside pmr.
	for rank := 0; c.borrowed != nil && c.size <= fewRanks && rank < c.size; rank++ {
		if to := c.target(rank); to.Route.Network == c.borrowed {
			_ = s.endpoint.Tell(to, noticeTopic, n) // it is only queued
		}
	}
}

// handOverRevocation lets a rank that is about to leave pass a revocation round neighbours that have gone.
func (c *Comm) handOverRevocation(caller Caller) {
	if c.recovery.spreading.Load() && c.borrowed == nil { // there the others may answer only in their next call
		describe := transfer.Saying("its neighbours to take a revocation over")
		_ = c.session.endpoint.Await(caller.Patient(), handOverLimit, true, (*settledGoal)(&c.recovery), describe) // the others go on without it
	}
}

type settledGoal recovery

func (g *settledGoal) Poll(Caller) (direct.Progress, error) {
	return transfer.ProgressOf(false, !g.spreading.Load()), nil
}

// Revoked reports whether this rank knows of a revocation.
func (c *Comm) Revoked(caller Caller) bool {
	if c.borrowed != nil { // nothing else may read its wires
		_, _ = c.session.endpoint.Try(caller, false, noGoal{}, nil)
	}
	return c.notice.Load().revokes()
}

// Failed returns the ranks that this one knows to be dead, in rising order.
func (c *Comm) Failed() []int {
	dead := c.deadRanks()
	c.bury(dead...) // the program may be quicker than the announcement
	return dead
}

// Acknowledge lets waits for any rank go on despite the known deaths, which it returns.
func (c *Comm) Acknowledge() []int {
	c.session.mu.Lock() // or an older list could replace a newer
	defer c.session.mu.Unlock()
	dead := c.Failed()
	c.recovery.acknowledged.Store(&dead)
	return dead
}

// unacknowledged returns the dead ranks that stop a wait for any rank. It takes no lock of the session's.
func (c *Comm) unacknowledged() []int {
	dead, acknowledged := c.deadRanks(), c.recovery.acknowledged.Load()
	if acknowledged == nil {
		return dead
	}
	if len(dead) == len(*acknowledged) { // deaths are final
		return nil
	}
	return slices.DeleteFunc(slices.Clone(dead), func(rank int) bool {
		_, found := slices.BinarySearch(*acknowledged, rank)
		return found
	})
}
