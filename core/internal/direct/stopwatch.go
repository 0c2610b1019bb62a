package direct

import (
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Reading the clock twice costs as much as copying 1 KiB. So after the first few copies, only one in
// each period is timed, and stands for the others. The period is a prime, lest it keep step with a message's fragments.
const (
	exactCopies    = 64
	samplingPeriod = 13
	// longestUntimed is the length up to which a window in one piece keeps to the path that has no stopwatch.
	longestUntimed = 256
)

// Stopwatch adds up the time that copies take, once a tool has asked for it. It belongs to whoever copies.
type Stopwatch struct {
	Ticks uint64
	usual uint64 // the longest of the recent samples, fading
	next  uint32 // 1 if the next copy is timed, more if a later one is, and 0 for none
	timed uint32 // up to exactCopies
}

// Arm begins the timing.
func (s *Stopwatch) Arm() { s.next = max(s.next, 1) }

// Start comes before a copy, and gives what Stop takes after it.
//
//go:nosplit
func (s *Stopwatch) Start() uint64 {
	if s.next != 1 {
		return 0
	}
	return ring.Ticks()
}

// Stop is left out if there was no copy after all.
//
//go:nosplit
func (s *Stopwatch) Stop(start uint64) {
	if s.next != 0 {
		s.count(start)
	}
}

//go:nosplit
func (s *Stopwatch) count(start uint64) {
	if s.next > 1 {
		s.next--
		return
	}
	taken := uint64(max(int64(ring.Ticks()-start), 0))
	if s.timed < exactCopies {
		s.timed++
		s.usual = max(taken, s.usual-s.usual/8)
	} else { // one that was preempted must not stand for the others
		plausible := min(taken, 4*s.usual+1)
		s.usual = max(plausible, s.usual-s.usual/8)
		taken, s.next = taken+plausible*(samplingPeriod-1), samplingPeriod
	}
	offheap.Publish64(&s.Ticks, s.Ticks+taken)
}

// TimeCopies arms the window's stopwatch.
func (w *Window) TimeCopies() {
	if w.Copying.Arm(); w.Bytes > longestUntimed || !w.Plain() {
		w.whole = noShape
	}
}
