package direct

import "pmr/core/internal/ring"

const (
	eagerPolls = 256  // without a pause, which would blur the moment of arrival
	pollLimit  = 1500 // some tens of microseconds
	yieldLimit = 12
)

// linger passes the time between polls of a direct wait, and reports whether to poll again. The wait
// stops the thread's wait clock once it finds something.
//
//go:nosplit
func (t *Thread) linger(o *Ownership, polls int) bool {
	return polls < int(watched.untimedPolls) && !o.Crowded || t.rest(o, polls)
}

//go:nosplit
func (t *Thread) rest(o *Ownership, polls int) bool {
	if Timed() {
		t.Waiting.Start()
	}
	if o.Crowded {
		ring.Yield()
		return polls < yieldLimit
	}
	if polls >= eagerPolls {
		ring.Pause()
	}
	return polls < pollLimit
}

// awaitFrame spins briefly for a pair's next frame, and returns nil if none comes.
//
//go:nosplit
func (t *Thread) awaitFrame(pair *ring.Pair, o *Ownership, expected *ring.Watchlist) *ring.Frame {
	for polls := 1; t.linger(o, polls); polls++ {
		expected.Fetch()
		if frame := pair.Peek(); frame != nil {
			t.Waiting.Stop()
			return frame
		}
	}
	return nil
}
