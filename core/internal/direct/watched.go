package direct

import (
	"sync/atomic"

	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// What `pmr top` and `pmr stacks` want of the threads. While neither looks, no wait reads a clock.
var watched = struct {
	untimedPolls uint32 // eagerPolls, or 0 while waits are timed, so that the one comparison serves both
	asked        uint32
	_            [120]byte // every poll reads this line
}{untimedPolls: eagerPolls}

// TimeWaits turns the threads' wait clocks on or off.
func TimeWaits(on bool) { atomic.StoreUint32(&watched.untimedPolls, eagerPolls*flag(!on)) }

// Timed reports whether they are on.
//
//go:nosplit
func Timed() bool { return atomic.LoadUint32(&watched.untimedPolls) == 0 }

// DeclineTests leaves the tests that find nothing to the ordinary entry, which can say what they lack.
func DeclineTests(on bool) { atomic.StoreUint32(&watched.asked, flag(on)) }

// notYet is the outcome of such a test.
//
//go:nosplit
func notYet() Outcome {
	if atomic.LoadUint32(&watched.asked) != 0 {
		return Declined
	}
	return NotYet
}

// WaitClock sums the ticks for which a thread has waited. It is one word, so that any other may read it:
// the sum so far, or while it runs, that less the start, made odd.
type WaitClock struct{ word uint64 }

// Start does nothing if it runs.
//
//go:nosplit
func (s *WaitClock) Start() {
	if s.word%2 == 0 {
		offheap.Publish64(&s.word, s.word-ring.Ticks()&^1+1)
	}
}

// Stop does nothing unless it runs.
//
//go:nosplit
func (s *WaitClock) Stop() {
	if s.word%2 == 1 {
		s.stopNow()
	}
}

//go:nosplit
//go:noinline
func (s *WaitClock) stopNow() { s.StopAt(ring.Ticks()) }

// StopAt is Stop at an earlier tick.
//
//go:nosplit
func (s *WaitClock) StopAt(tick uint64) {
	if s.word%2 == 1 {
		offheap.Publish64(&s.word, s.word+tick&^1-1)
	}
}

// Read returns the sum up to now.
func (s *WaitClock) Read() uint64 {
	word := atomic.LoadUint64(&s.word)
	if word%2 == 1 {
		return word + ring.Ticks()&^1 - 1
	}
	return word
}

// A thread's word of calls counts the open ones in its low half, since a callback may call pmr in turn.
const oneCall = 1 << 32

// Enter marks the start of a call through the ordinary entry.
func (t *Thread) Enter() { offheap.Publish64(&t.calls, t.calls+oneCall+1) }

// Leave marks its end, and that of a wait that the direct entry has handed over.
func (t *Thread) Leave() {
	t.Waiting.Stop()
	offheap.Publish64(&t.calls, t.calls-1)
}

// Mark changes whenever its thread begins or ends a call.
type Mark struct{ epoch, calls uint64 }

// Mark may be read by any goroutine.
func (t *Thread) Mark() Mark { return Mark{atomic.LoadUint64(&t.epoch), atomic.LoadUint64(&t.calls)} }

// Inside reports whether the thread was in a call.
func (m Mark) Inside() bool { return m.epoch%2 == 1 || m.calls%oneCall != 0 }
