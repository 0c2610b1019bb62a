package core

import (
	"errors"
	"fmt"
	"time"

	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

const (
	// leastPatience keeps a short timeout from warning of a rank that is merely slow.
	leastPatience = 2 * time.Second
	// troubleAfter is how long a call that is costly to give up goes on in a process that lacks descriptors or memory.
	troubleAfter = time.Second
)

// spell is the first and the last complaint of a shortage, which speaks only at some polls.
type spell struct{ from, at time.Duration }

// lasts takes each poll's complaint or nil, and reports whether it is time to give up.
func (s *spell) lasts(complaint error) bool {
	if complaint == nil {
		return false
	}
	now := transfer.Now()
	if s.at == 0 || now-s.at > troubleAfter {
		s.from = now
	}
	s.at = now
	return now-s.from > troubleAfter
}

// wording returns what a wait lacks, which reads on from "waiting for", and the ranks that it names.
type wording func(Caller, numbering) (string, []int)

// awaitPatiently is for a call that frees something, and so can neither time out nor be interrupted.
// If it outlasts the timeout, it warns of what it awaits.
func (c *Comm) awaitPatiently(caller Caller, goal transfer.Goal, awaited wording) error {
	return c.awaitPatientlyAs(c.rank, caller, goal, awaited)
}

// awaitPatientlyAs takes this rank's number among those that awaited names.
func (c *Comm) awaitPatientlyAs(own int, caller Caller, goal transfer.Goal, awaited wording) error {
	limit := max(c.limit(), leastPatience)
	describe := func(caller Caller) live.Wait {
		words, ranks := awaited(caller, asInWorld)
		return c.lacking(words, ranks...)
	}
	err := c.session.endpoint.Await(caller.Patient(), limit, c.crowded, goal, describe)
	if !errors.Is(err, transfer.ErrTimeout) {
		return err
	}
	words, _ := awaited(caller, asCalled)
	showWarning(fmt.Sprintf("rank %d has waited %v for %s; it goes on, since this call cannot time out", c.label(own), limit, words))
	return c.session.endpoint.Await(caller.Patient(), transfer.Forever, c.crowded, goal, describe)
}

// linkOwner is a communicator as its links see it.
type linkOwner Comm

func (o *linkOwner) Forsaken() bool { return o.notice.Load().revokes() }

func (o *linkOwner) AwaitFlush(caller Caller, label, inWorld int, goal transfer.Goal) error {
	return (*Comm)(o).awaitPatiently(caller, goal, func(_ Caller, n numbering) (string, []int) {
		rank := either(n == asInWorld, inWorld, label)
		return fmt.Sprintf("rank %d to take a posted send, which needs that process to be running", rank), []int{rank}
	})
}
