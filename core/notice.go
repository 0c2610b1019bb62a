package core

import (
	"fmt"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

const noticeTopic = "notice"

// notice says that a collective cannot complete. Each rank passes it to its partners in the
// schedules, so it reaches every rank that could be left waiting. One that revokes also takes the
// agreement's tree, which mends itself where ranks have gone.
type notice struct {
	Context    uint64
	Persistent uint64 // the number of a persistent allreduce, or 0 for the blocking collectives
	Sequence   uint32 // of the collective; earlier ones can still complete
	All        bool   // unless this is set
	Code       fault.Code
	Cause      string
	Ranks      []int // that failed
	Died       bool  // they have, and did not just leave
}

// revokes reports whether the notice ends windows too. After a failure, survivors can still talk.
func (n *notice) revokes() bool { return n != nil && n.Code != fault.PeerFailed }

func (n *notice) endsAll() bool { return n != nil && n.All }

func (n *notice) covers(sequence uint32) bool {
	return n != nil && (n.All || int32(sequence-n.Sequence) >= 0)
}

func (n *notice) supersedes(old *notice) bool {
	if n.All || old.endsAll() {
		return !old.endsAll()
	}
	return !old.covers(n.Sequence) || n.revokes() && !old.revokes()
}

// serveCollectives adds their handlers to the control plane, before it starts.
func (s *session) serveCollectives() {
	control.Handle(s.endpoint.Node, noticeTopic, s.takeNotice)
	control.Handle(s.endpoint.Node, inquiryTopic, s.takeInquiry)
	control.Handle(s.endpoint.Node, standoffTopic, s.takeStandoff)
	control.Handle(s.endpoint.Node, rollCallTopic, s.takeRollCall)
	s.onDeparture(s.bereave)
}

func (s *session) takeNotice(_ *control.Peer, n notice, _ int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c, comes := s.find(n.Context); comes {
		s.notices[n.Context] = append(s.notices[n.Context], &n)
	} else if c != nil {
		c.spreadLocked(&n)
	}
}

// listPersistent numbers a persistent allreduce as all ranks do, and lets notices find it.
func (c *Comm) listPersistent(p *Persistent) {
	k := &c.collectives
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if k.persistents == nil {
		k.persistents = map[uint64]*Persistent{}
	}
	p.open(c, k.made+1, &p.record.Engine, &p.failure)
	k.persistents[p.number] = p
}

func (c *Comm) unlistPersistent(p *Persistent) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	delete(c.collectives.persistents, p.number)
}

func (e *engine) spread(n notice) {
	n.Context, n.Persistent = e.comm.context, e.number
	e.comm.session.takeNotice(nil, n, control.NoFile)
}

func (e *engine) disagree(sequence uint32, format string, args ...any) {
	e.spread(notice{Sequence: sequence, Code: fault.Mismatch, Cause: fmt.Sprintf(format, args...)})
}

// spreadLocked tells the others before it tells this rank, which may then exit at once. Ranks with
// a connection to it hear directly too, or they might see only that exit.
func (c *Comm) spreadLocked(n *notice) {
	latest, p := &c.notice, c.collectives.persistents[n.Persistent]
	if p != nil {
		latest = &p.failure
	} else if n.Persistent != 0 { // its partners find its links closed
		return
	}
	old := latest.Load()
	if !n.supersedes(old) {
		return
	}
	for _, rank := range n.Ranks { // the news by other ways may be slower
		if n.Died && rank >= 0 && rank < c.size {
			c.declareDead(rank, errDied.Error())
		}
	}
	if old.revokes() && (!n.revokes() || n.All) { // a revocation stands, and now covers earlier collectives too
		wider := *old
		wider.Sequence, wider.All = n.Sequence, n.All
		n = &wider
	} else if !n.All && old.covers(n.Sequence) { // a revocation follows a failure, which still ends the earlier ones
		wider := *n
		wider.Sequence = old.Sequence
		n = &wider
	}
	if p == nil && n.revokes() {
		c.recovery.revocation = n
		c.carry(c.machine().Revoke())
	}
	peers := c.session.endpoint.Peers(c.context)
	for _, rank := range c.placement.Partners(c.rank) {
		to := c.target(rank)
		peers[to.Peer] = to.Route
	}
	for peer, route := range peers { // one that is not told fails when this rank ends
		_ = c.session.endpoint.Tell(transfer.Target{Peer: peer, Route: route}, noticeTopic, n)
	}
	if latest.Store(n); p == nil {
		c.state.Divert(direct.Failed)
	}
	for _, other := range c.collectives.persistents {
		if other == p || n.revokes() {
			other.record.Divert(direct.Failed)
		}
	}
	c.session.endpoint.Divert(func(_ *control.Peer, context uint64) bool { return context == c.context && n.revokes() })
}

// revoked returns an error if the communicator is revoked.
func (c *Comm) revoked() error {
	if n := c.notice.Load(); n.revokes() {
		return c.revokedBy(n)
	}
	return nil
}

func (c *Comm) revokedBy(n *notice) error {
	return c.fail(fault.Revoked, "the communicator is revoked, because %s; shrink gives a new one", n.Cause)
}

// doomed returns an error if the collective with this sequence number cannot complete. A
// disagreement is reported as such once, also by a rank that had finished its share of that call.
func (e *engine) doomed(sequence uint32) error {
	switch c, n := e.comm, e.notice.Load(); {
	case !n.covers(sequence):
		return nil
	case n.Code == fault.PeerFailed && sequence != n.Sequence && e.number == 0: // the cause names that call, and not this one
		return c.blame(c.fail(fault.PeerFailed, "this collective follows one that has failed: %s", n.Cause), n.Ranks...)
	case n.Code == fault.PeerFailed:
		return c.blame(c.fail(fault.PeerFailed, "%s", n.Cause), n.Ranks...)
	case n.Code == fault.Mismatch && !e.reported:
		e.reported = true
		return c.fail(fault.Mismatch, "%s; all ranks must make the same call", n.Cause)
	default:
		return c.revokedBy(n)
	}
}

func (c *Comm) describeCollective(caller Caller) live.Wait {
	var ranks []int
	if c.guard.Lock(caller) {
		ranks = c.collectives.holdingUp(caller)
		c.guard.Unlock(caller)
	}
	return c.lackingRanks(ranks, fmt.Sprint("in ", c.collectives.signature))
}

// giveUp words the failure of a blocking collective, and tells the other ranks unless they know.
func (c *Comm) giveUp(caller Caller, err error, limit time.Duration) error {
	k := &c.collectives
	if isEarly(err) && c.guard.Lock(caller) {
		ranks := k.awaitedRanks(caller)
		c.guard.Unlock(caller)
		err = fmt.Errorf("%w; the communicator is now revoked", c.endedEarly(err, limit, fmt.Sprintf("%s in %v", nameRanks(ranks), k.signature), ranks...))
	} else if isEarly(err) {
		return errFreed(c)
	}
	if !c.notice.Load().covers(k.sequence) && fault.Of(err) != fault.Handle {
		c.revoke(k.sequence, k.signature, err)
	}
	c.session.endpoint.PushMail(caller)
	return err
}

// giveUpBetween is for a call that fails between two collectives, where the other ranks would go
// on to wait for this one. It needs the guard.
func (c *Comm) giveUpBetween(caller Caller, call fmt.Stringer, err error) error {
	c.revoke(c.state.Sequence+1, call, err)
	c.session.endpoint.PushMail(caller)
	return fmt.Errorf("%w; the communicator is now revoked", err)
}

func (c *Comm) revoke(sequence uint32, call fmt.Stringer, err error) {
	failure := fault.From(err)
	cause := fmt.Sprintf("rank %d gave up %v %s", c.rank, call, reasonToGiveUp(failure.Code))
	if stoppedWaiting(failure) && len(failure.Ranks) > 0 {
		cause += ", waiting for " + nameRanks(failure.Ranks)
	}
	c.collectives.spread(notice{Sequence: sequence, Code: fault.Revoked, Cause: cause})
}

func reasonToGiveUp(code fault.Code) string {
	switch code {
	case fault.Timeout:
		return "at its timeout"
	case fault.Interrupted:
		return "on an interrupt"
	case fault.Callback:
		return "when the function failed"
	}
	return "for want of a resource"
}
