package transfer

import (
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/live"
	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
)

// Describer says what a wait lacks. It runs between two polls, on the thread that waits, and only when
// somebody asks. So it may take the locks that a poll takes.
type Describer func(Caller) live.Wait

// Saying describes a wait that can name no rank.
func Saying(text string) Describer { return func(Caller) live.Wait { return live.Wait{Text: text} } }

// Vigil is a wait as `pmr top` and `pmr stacks` see it.
type Vigil struct {
	caller         Caller
	start, movedAt time.Duration
	chatter        uint64 // as of the last poll
	answered       *survey
	clock          *direct.WaitClock // nil until the wait is timed
	polledAt       uint64            // in ticks: a poll that moves something is work, and no waiting
}

// BeginVigil is for a wait that does not use Await. End must follow.
func BeginVigil(c Caller) Vigil {
	t := Now()
	v := Vigil{caller: c, start: t, movedAt: t, chatter: relay.Chatter()}
	if direct.Timed() {
		v.time()
	}
	return v
}

func (v *Vigil) time() {
	if v.clock == nil {
		thread := findThread(v.caller)
		if thread == nil {
			return
		}
		v.clock = &thread.Waiting
	}
	v.clock.Start()
	v.beforePoll()
}

func (v *Vigil) beforePoll() {
	if v.clock != nil {
		v.polledAt = ring.Ticks()
	}
}

// afterPoll times a long wait unasked, so that none is missed while it sleeps.
func (v *Vigil) afterPoll(t time.Duration, moved, othersMoved bool, describe Describer) {
	// Ranks that are stuck in a collective keep inquiring of each other, which must not hide their deadlock.
	chatter := relay.Chatter()
	if moved && chatter == v.chatter {
		v.movedAt = t
	}
	v.chatter = chatter
	if moved || othersMoved {
		v.End()
	} else if direct.Timed() || t-v.movedAt >= sleepAfter {
		v.time()
	}
	if s := openSurvey.Load(); s != nil && s != v.answered && v.caller.Token != 0 {
		v.answered = s
		wait := describe(v.caller)
		wait.Lasted, wait.Still = t-v.start, t-v.movedAt
		s.takeWait(v.caller, wait)
	}
}

// Stalled follows each poll of such a wait that has found nothing.
func (v *Vigil) Stalled(describe Describer) { v.afterPoll(Now(), false, false, describe) }

// End stops the timing.
func (v *Vigil) End() {
	if v.clock != nil {
		v.clock.StopAt(v.polledAt)
	}
}
