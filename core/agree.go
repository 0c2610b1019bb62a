package core

import (
	"errors"
	"fmt"

	"pmr/core/internal/agreement"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

var callNames = map[agreement.Calls]string{agreement.Agree: "agree", agreement.Shrink: "shrink"}

// Agree returns the bitwise and of the flags of the ranks that are left.
func (c *Comm) Agree(caller Caller, flags int32) (int32, error) {
	err := c.agreeOn(caller, agreement.Agree, flags, func(_ uint64, value agreement.Value) error {
		flags = value.Flags
		return nil
	})
	return flags, err
}

// agreeOn takes part in a round, and hands its value to use. If the wait or use fails, the round
// stays the current one, and the same call takes it up again.
func (c *Comm) agreeOn(caller Caller, call agreement.Calls, flags int32, use func(round uint64, value agreement.Value) error) error {
	round, err := c.enterRound(call, flags)
	if err != nil {
		return err
	}
	r, s, finished := &c.recovery, c.session, false
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.waiting = false; finished {
			r.call = 0
		}
	}()
	value, err := c.awaitDecision(caller, call, round)
	if err != nil {
		return err
	}
	if finished = value.Departed(c.rank) || value.Calls != call; finished && call == agreement.Shrink {
		s.forgo(caller, c.shrunkContext(round))
	}
	if value.Departed(c.rank) {
		return c.fail(fault.PeerFailed, "the other ranks have declared this one dead, and go on without it; end this process")
	}
	for rank := range value.Dead.All() {
		c.declareDead(rank, "was found dead by another rank")
	}
	if value.Calls != call {
		return c.fail(fault.Mismatch, "some ranks called agree and others shrink; all ranks must make the same call")
	}
	err = use(round, value)
	finished = err == nil
	return err
}

func (c *Comm) enterRound(call agreement.Calls, flags int32) (round uint64, err error) {
	r, s := &c.recovery, c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case c.freed.Load():
		return 0, errFreed(c)
	case c.size > agreement.MaxRanks:
		return 0, c.fail(fault.Argument, "%s takes up to %d ranks, and the communicator has %d; split it", callNames[call], agreement.MaxRanks, c.size)
	case r.waiting:
		return 0, c.fail(fault.State, "another thread is in %s on this communicator; call them one at a time", callNames[r.call])
	case r.call == 0:
		machine := c.machine()
		c.recallDepartures()
		if r.call, r.entered = call, r.entered+1; call == agreement.Shrink {
			s.endpoint.Contexts.Admit(c.shrunkContext(r.entered))
		}
		c.carry(machine.Enter(call, flags))
	case r.call != call:
		return 0, c.fail(fault.State, "an earlier %s has not finished; call it again before %s", callNames[r.call], callNames[call])
	}
	r.waiting = true
	return r.entered, nil
}

func (c *Comm) awaitDecision(caller Caller, call agreement.Calls, round uint64) (agreement.Value, error) {
	s, limit := c.session, c.limit()
	// It does not spin, since the control goroutine does the work and may share this core.
	err := s.endpoint.Await(caller, limit, true, &decisionGoal{Comm: c, round: round}, func(Caller) live.Wait {
		s.mu.Lock()
		ranks := asInWorld.ofAll(c, c.recovery.machine.Awaited())
		s.mu.Unlock()
		return c.lacking(awaitedIn(call, ranks), ranks...)
	})
	s.endpoint.PushMail(caller)
	s.mu.Lock()
	defer s.mu.Unlock()
	rounds, value := c.recovery.machine.Decided()
	if rounds == round && !errors.Is(err, transfer.ErrInterrupted) { // the program must learn of that
		return value, nil
	}
	if isEarly(err) {
		ranks := c.recovery.machine.Awaited()
		err = fmt.Errorf("%w; call %s again to go on", c.endedEarly(err, limit, awaitedIn(call, ranks), ranks...), callNames[call])
	}
	return value, err
}

// decisionGoal is the end of a round.
type decisionGoal struct {
	*Comm
	round   uint64
	trouble spell
}

func (g *decisionGoal) Poll(Caller) (direct.Progress, error) {
	r := &g.recovery
	if g.borrowed != nil {
		g.noticeEndedWires()
	}
	err := g.session.endpoint.Node.Failure()
	if obstacle := r.obstacle.Load(); obstacle != nil {
		err = *obstacle
	}
	switch {
	case r.decided.Load() == g.round:
		return direct.Finished, nil
	case g.freed.Load():
		return direct.Stalled, errFreed(g.Comm)
	case g.trouble.lasts(err):
		return direct.Stalled, g.wrap(err)
	}
	return direct.Stalled, nil
}

func awaitedIn(call agreement.Calls, ranks []int) string {
	if len(ranks) == 0 { // it was decided since
		return callNames[call]
	}
	return fmt.Sprintf("%s in %s, which %s not called it or %[3]s yet to hear from other ranks",
		nameRanks(ranks), callNames[call], either(len(ranks) == 1, "has", "have"))
}
