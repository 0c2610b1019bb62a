package transfer

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/live"
)

const (
	// leastSurvey lets a program that polls come round, and outlasts a nap.
	leastSurvey = 2 * longestNap
	surveyStep  = 5 * time.Millisecond
	// mostTests is how many of a thread's tests are described in a survey.
	mostTests = 16
)

// survey asks the program's threads what they wait for.
type survey struct {
	mu    sync.Mutex
	waits map[uintptr]live.Wait // by the caller's token
	tests map[uintptr][]live.Wait
}

var (
	surveying  sync.Mutex
	openSurvey atomic.Pointer[survey]
)

// takeWait prefers a wait to the short ones that its polls make.
func (s *survey) takeWait(c Caller, wait live.Wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait.Lasted >= s.waits[c.Token].Lasted {
		s.waits[c.Token] = wait
	}
}

func (s *survey) takeTest(c Caller, describe Describer) {
	s.mu.Lock()
	wanted := len(s.tests[c.Token]) < mostTests
	s.mu.Unlock()
	if wanted {
		test := describe(c)
		test.Polls = true
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tests[c.Token] = append(s.tests[c.Token], test)
	}
}

// answer returns a thread's wait, or else the different things that it has tested for.
func (s *survey) answer(t *thread) (waits []live.Wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait, waiting := s.waits[t.token()]; waiting {
		return []live.Wait{wait}
	}
	for _, test := range s.tests[t.token()] {
		if !slices.ContainsFunc(waits, func(known live.Wait) bool { return known.Text == test.Text && known.Comm == test.Comm }) {
			waits = append(waits, test)
		}
	}
	return waits
}

// Survey returns the waits of the program's threads, and counts the other threads. One that is inside
// a call gets the patience to answer in, since it may merely lack a core.
func Survey(patience time.Duration) (waits []live.Wait, others map[live.Activity]int) {
	surveying.Lock()
	defer surveying.Unlock()
	s := &survey{waits: map[uintptr]live.Wait{}, tests: map[uintptr][]live.Wait{}}
	marks := map[*thread]direct.Mark{}
	for _, t := range allThreads() {
		if t.exists() {
			marks[t] = t.Mark()
		}
	}
	openSurvey.Store(s)
	direct.DeclineTests(true)
	began := Now()
	time.Sleep(leastSurvey)
	for t, mark := range marks {
		for mark.Inside() && t.Mark() == mark && s.answer(t) == nil && Now()-began < patience {
			time.Sleep(surveyStep)
		}
	}
	direct.DeclineTests(false)
	openSurvey.Store(nil)

	others = map[live.Activity]int{}
	for t, mark := range marks {
		switch answer := s.answer(t); {
		case answer != nil:
			waits = append(waits, answer...)
		case t.Mark() != mark:
			others[live.Calling]++
		case mark.Inside():
			others[live.Inside]++
		default:
			others[live.Outside]++
		}
	}
	return waits, others
}

var timing struct {
	sync.Mutex
	until time.Duration
}

// TimeWaits has the threads time their waits for a while. It ends by itself, since the asker may be killed.
func TimeWaits(length time.Duration) {
	timing.Lock()
	defer timing.Unlock()
	timing.until = max(timing.until, Now()+length)
	direct.TimeWaits(true)
	time.AfterFunc(length, func() {
		timing.Lock()
		defer timing.Unlock()
		direct.TimeWaits(Now() < timing.until)
	})
}

// Waited returns the ticks that each thread has waited for, always in the same order.
func Waited() (ticks []uint64) {
	for _, t := range allThreads() {
		ticks = append(ticks, t.Waiting.Read())
	}
	return ticks
}
