package transfer

import (
	"errors"
	"math"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/headroom"
	"pmr/core/internal/ring"
)

const (
	// Forever is no time limit.
	Forever = time.Duration(math.MaxInt64)

	// yieldAfter lets our own goroutines run, which share the core of a bound rank.
	yieldAfter = 50 * time.Microsecond
	// sleepAfter is long against the cost of waking, which the peer and this wait both pay.
	sleepAfter = 3 * time.Millisecond
	// firstNap is short, since a ring can be lost just as a wait falls asleep.
	firstNap = 100 * time.Microsecond
	// longestNap also paces the checks for an interrupt.
	longestNap = 25 * time.Millisecond
	// blindNap is the longest while some wire cannot end a sleep.
	blindNap = time.Millisecond
	// idleRound is how often tries look at what is idle too, for a network that the helper may not use.
	idleRound = time.Millisecond
)

// The ways in which a wait ends early.
var (
	ErrTimeout     = errors.New("timed out")
	ErrInterrupted = errors.New("interrupted")
)

var origin = time.Now()

// Now is the clock of waits. It is monotonic, and never 0.
func Now() time.Duration { return time.Since(origin) + 1 }

// Goal is something to wait for.
type Goal interface {
	// Poll advances what it can without blocking, and answers Stalled, Moved or Finished.
	Poll(Caller) (direct.Progress, error)
}

// Unannounced is a Goal that can be reached with no ring of the bell, so that its naps stay short.
type Unannounced func() (direct.Progress, error)

// Poll implements Goal.
func (poll Unannounced) Poll(Caller) (direct.Progress, error) { return poll() }

// ProgressOf words a Goal's answer.
func ProgressOf(moved, finished bool) direct.Progress {
	switch {
	case finished:
		return direct.Finished
	case moved:
		return direct.Moved
	}
	return direct.Stalled
}

// Try polls a goal once, as a wait would, and reports whether it is reached. describe may be nil.
func (e *Endpoint) Try(c Caller, crowded bool, goal Goal, describe Describer) (bool, error) {
	progress, err := goal.Poll(c)
	if progress == direct.Finished || err != nil {
		return progress == direct.Finished, err
	}
	if s := openSurvey.Load(); s != nil && describe != nil {
		s.takeTest(c, describe)
	}
	t := Now()
	idleToo := t-time.Duration(e.triedIdleAt.Load()) >= idleRound
	if idleToo {
		e.triedIdleAt.Store(int64(t))
	}
	if !e.sweep(c, idleToo) && progress == direct.Stalled && crowded {
		ring.Yield()
	}
	return false, nil
}

// Await polls a goal until it is reached or fails. It spins, then yields, then sleeps; among more
// ranks than cores it does not spin.
func (e *Endpoint) Await(c Caller, limit time.Duration, crowded bool, goal Goal, describe Describer) error {
	if progress, err := goal.Poll(c); progress == direct.Finished || err != nil {
		return err
	}
	return e.keepPolling(c, limit, crowded, goal, describe)
}

func (e *Endpoint) keepPolling(c Caller, limit time.Duration, crowded bool, goal Goal, describe Describer) error {
	e.bell.Attend(1)
	defer e.leaveWait()
	vigil := BeginVigil(c)
	defer vigil.End()
	start := vigil.start
	movedAt, askedAt, sweptAt := start, start, start
	nap, armed, woken := firstNap, uint32(0), true
	for {
		headroom.Reserve()
		vigil.beforePoll()
		progress, err := goal.Poll(c)
		if progress == direct.Finished || err != nil {
			return err
		}
		t := Now()
		idleToo := t-max(movedAt, sweptAt) >= yieldAfter || t-movedAt >= sleepAfter
		if idleToo {
			sweptAt = t
		}
		othersMoved := e.sweep(c, idleToo)
		vigil.afterPoll(t, progress == direct.Moved, othersMoved, describe)
		if t-askedAt >= longestNap/2 {
			if askedAt = t; c.Interrupts() {
				return ErrInterrupted
			}
		}
		switch idle := t - movedAt; {
		case progress == direct.Stalled && t-start >= limit:
			return ErrTimeout
		case progress == direct.Moved || othersMoved:
			movedAt, nap, armed = t, firstNap, 0
		case idle < yieldAfter && !crowded:
			ring.Pause()
		case idle < sleepAfter:
			ring.Yield()
		case armed == 0:
			_, silent := goal.(Unannounced)
			armed, woken = e.bell.Arm(), e.armWires(c) && !silent
		case e.bell.Sleep(armed, min(nap, limit-(t-start))):
			nap, armed = firstNap, 0
		case woken:
			nap, armed = min(2*nap, longestNap), 0
		default:
			nap, armed = min(2*nap, blindNap), 0
		}
	}
}

// leaveWait answers a summons that woke no porter because of this wait.
func (e *Endpoint) leaveWait() {
	e.bell.Attend(-1)
	e.answerSummons()
}

// Sweep takes the steps that are possible now on all of the caller's links, for a program that polls.
func (e *Endpoint) Sweep(c Caller) bool { return e.sweep(c, true) }

// armWires reports whether all that could arrive over a network will ring the bell.
func (e *Endpoint) armWires(c Caller) bool {
	all := true
	for _, wire := range e.hub.Wires() {
		if wire.Permits(c.ID()) {
			wire.Lock()
			all = wire.Arm() && all
			wire.Unlock()
		}
	}
	return all
}

// sweep advances the caller's other links: the peer may need one of them before it can serve the
// one that is awaited. Rings of other threads are left to those, and to the helper. Idle links
// matter only if a peer drains them or begins a long message, which is too rare to look at each poll.
func (e *Endpoint) sweep(c Caller, idleToo bool) bool {
	moved := e.doChores(c, idleToo)
	moved = e.answerSummons() || moved
	for _, link := range *e.windowRings.Load() {
		if !idleToo && !link.state.Busy() || !link.guard.peek() {
			continue
		}
		if !link.guard.ownedByAnother(c.Thread) && (link.state.Busy() || link.peerDrains()) && link.Advance(c) {
			moved = true
		}
		link.guard.mu.Unlock()
	}
	if moved {
		e.bell.Ring() // another thread may sleep on what has moved
	}
	for _, wire := range e.hub.Wires() {
		if wire.TryLock() {
			moved = wire.Sweep(c.ID(), idleToo) || moved
			wire.Unlock()
		}
	}
	return moved
}
