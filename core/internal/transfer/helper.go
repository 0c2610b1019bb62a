package transfer

import (
	"time"

	"pmr/core/internal/ring"
)

const (
	// helperRound is how often the helper looks for transfers that neither end waits for.
	helperRound = 100 * time.Millisecond
	// helperPatience keeps the helper at a long message while its peer copies the next part.
	helperPatience = 3 * nudgeAfter
)

// help is the helper goroutine. It advances links whose owner is computing, when a peer nudges it
// or a link has lain still for a whole round. It never runs the program's code.
func (e *Endpoint) help() {
	for !e.closing.Load() {
		nudged := e.bell.AwaitNudge(helperRound)
		if !e.helpLinks(nudged) {
			continue
		}
		e.bell.Attend(1)
		for movedAt := now(); now()-movedAt < helperPatience && !e.closing.Load(); ring.Yield() {
			if e.helpLinks(true) {
				movedAt = now()
			}
		}
		e.bell.Attend(-1)
	}
}

func (e *Endpoint) helpLinks(all bool) bool {
	moved := false
	for _, link := range *e.windowLinks.Load() {
		if !link.peek() {
			continue
		}
		// The owner may be running, so these are only hints; they spare it a needless eviction.
		traffic := link.State.Ring.Traffic()
		if (all || traffic == link.seenTraffic) && link.hasWork() {
			link.evict(nil)
			moved = link.Advance() || moved
		}
		link.seenTraffic = traffic
		link.mu.Unlock()
	}
	if moved {
		e.bell.Ring()
	}
	return moved
}

func (l *Link) hasWork() bool {
	s := l.State
	arrived := s.Ring.Peek() != nil
	return s.Sending() || s.Expects() && (arrived || len(l.stash) > 0) || arrived && l.peerDrains()
}
