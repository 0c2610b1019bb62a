package core

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

// A partner that holds a run up for this long is probably computing, and its helper is woken.
const (
	nudgePartnerAfter    = 200 * time.Microsecond
	longestBetweenNudges = 100 * time.Millisecond
)

// lock fails for one that can only be freed.
func (p *Persistent) lock(caller Caller) error {
	if !p.guard.Lock(caller) {
		return errFreed(p)
	}
	if p.orphaned {
		p.guard.Unlock(caller)
		return p.comm.fail(fault.Handle, "%v can only be freed, because its memory was freed", p)
	}
	return nil
}

// Start begins a run, and never waits.
func (p *Persistent) Start(caller Caller) error {
	if err := p.lock(caller); err != nil {
		return err
	}
	defer p.guard.Unlock(caller)
	s := p.record
	if p.comm.collectives.noteThread(caller); s.Pending {
		return p.comm.fail(fault.State, "%v is started already; wait for it before the next start", p)
	}
	if err := cmp.Or(p.comm.revoked(), p.doomed(s.Sequence+1)); err != nil {
		return err
	}
	if err := p.start(s.Program, collective.Persistent, p.op, 0); err != nil {
		return p.comm.wrap(err)
	}
	s.Pending, s.Started, p.nudges = true, true, stall{}
	p.move(caller)
	return nil
}

func (p *Persistent) canMove() bool {
	return p.record.Running && !p.failure.Load().covers(p.record.Sequence) && !p.comm.notice.Load().revokes()
}

// move advances a run, and wakes the helper of a partner that holds it up.
func (p *Persistent) move(caller Caller) direct.Progress {
	progress := p.advance(caller)
	if p.record.Show(); progress != direct.Stalled {
		p.nudges = stall{}
		return progress
	}
	link := p.partners[p.awaitedRank]
	if pair := &link.State.Ring; link.Relayed != nil {
		if p.nudges.overdue(nudgePartnerAfter, longestBetweenNudges) {
			link.peer.Poke()
		}
	} else if atomic.LoadUint32(&pair.PeerStatus().Receiving) == 0 || pair.PeerBell().Attended() {
		p.nudges = stall{}
	} else if p.nudges.overdue(nudgePartnerAfter, longestBetweenNudges) {
		pair.PeerBell().Nudge()
	}
	return progress
}

// Advance makes it a chore. It leaves every error to the owner's wait.
func (p *Persistent) Advance(caller Caller, thorough bool) bool {
	s := p.record
	if atomic.LoadUint32(&s.Busy) == 0 {
		return false
	}
	if owner := s.Owner(); owner != caller.Thread {
		if owner != nil && !thorough {
			return false
		}
		caller.Thread = nil // so that it does not become the owner
	}
	if !p.guard.Lock(caller) {
		return false
	}
	defer p.guard.Unlock(caller)
	if !p.canMove() {
		return false
	}
	progress := p.move(caller)
	if progress == direct.Stalled && thorough {
		_ = p.noticeDepartures(caller)
	}
	return progress != direct.Stalled
}

// Test is a Wait that does not block.
func (p *Persistent) Test(caller Caller) (bool, error) {
	done, err := p.comm.session.endpoint.Try(caller, p.comm.crowded, (*persistentGoal)(p), p.describe)
	if err != nil && p.guard.Lock(caller) {
		if p.record.Pending {
			err = fault.LeftPending(err)
		}
		p.guard.Unlock(caller)
	}
	return done, err
}

// Wait gives the arrays back. After a timeout or an interrupt the run stays pending.
func (p *Persistent) Wait(caller Caller) error {
	c, limit := p.comm, p.comm.limit()
	var goal transfer.Goal = (*persistentGoal)(p)
	if c.collectives.noteThread(caller); limit == transfer.Forever {
		goal = (*endlessGoal)(p)
	}
	err := c.session.endpoint.Await(caller, limit, c.crowded, goal, p.describe)
	if !p.guard.Lock(caller) {
		return err
	}
	defer p.guard.Unlock(caller)
	p.unstall()
	if p.record.Started = p.record.Pending; err == nil || !p.record.Pending {
		return err
	}
	if isEarly(err) {
		ranks := p.awaitedRanks(caller)
		awaited := nameRanks(ranks) + " in " + p.nameRun()
		err = waitAgain(c.endedEarly(err, limit, awaited, ranks...))
	}
	return fault.LeftPending(err)
}

// nameRun needs the guard.
func (p *Persistent) nameRun() string {
	return fmt.Sprintf("%v (run %d, %s)", p, p.record.Sequence, nameSize(p.in.Bytes, false))
}

func (p *Persistent) describe(caller Caller) live.Wait {
	if !p.guard.Lock(caller) {
		return p.comm.lacking(p.String())
	}
	defer p.guard.Unlock(caller)
	return p.comm.lackingRanks(p.holdingUp(caller), "in "+p.nameRun())
}

type persistentGoal Persistent

func (g *persistentGoal) Poll(caller Caller) (direct.Progress, error) {
	return (*Persistent)(g).poll(caller, false)
}

// endlessGoal is that of a wait with no timeout, whose rank can do nothing else until the run ends.
type endlessGoal Persistent

func (g *endlessGoal) Poll(caller Caller) (direct.Progress, error) {
	return (*Persistent)(g).poll(caller, true)
}

func (p *Persistent) poll(caller Caller, endless bool) (progress direct.Progress, err error) {
	if err := p.lock(caller); err != nil {
		return direct.Stalled, err
	}
	defer p.guard.Unlock(caller)
	s := p.record
	if !s.Started {
		return direct.Stalled, p.comm.fail(fault.State, "the exchange is not pending; start it before a wait or a test")
	}
	if p.canMove() {
		if progress = p.move(caller); progress == direct.Stalled {
			if endless {
				p.inquireIfOverdue()
			}
			err = p.noticeDepartures(caller)
		}
	}
	if !s.Running {
		s.Pending = false
		return direct.Finished, nil
	}
	if failure := cmp.Or(p.comm.revoked(), p.doomed(s.Sequence)); failure != nil {
		p.abandon(caller)
		s.Show()
		s.Pending, s.Started = false, false
		p.comm.session.endpoint.PushMail(caller)
		return direct.Stalled, failure
	}
	return progress, err
}
