package transfer

import (
	"sync/atomic"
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
		moved, crowded := e.helpLinks(nudged)
		for movedAt := now(); moved && now()-movedAt < helperPatience && !e.closing.Load(); {
			if crowded {
				ring.Yield()
			} else { // a yield would give the core to its computing owner for milliseconds
				ring.Pause()
			}
			if again, _ := e.helpLinks(true); again {
				movedAt = now()
			}
		}
	}
}

func (e *Endpoint) helpLinks(all bool) (moved, crowded bool) {
	for _, link := range *e.windowLinks.Load() {
		if !link.peek() {
			continue
		}
		// The owner may be running, so these are only hints; they spare it a needless eviction.
		traffic := link.State.Ring.Traffic()
		if (all || traffic == link.seenTraffic) && link.hasWork() {
			link.evict(nil)
			if link.Advance() {
				moved, crowded = true, link.State.Crowded
				link.passTurn()
			}
		}
		link.seenTraffic = traffic
		link.mu.Unlock()
	}
	if moved {
		e.bell.Ring()
	}
	return moved, crowded
}

// passTurn wakes the peer's helper if the next move is the peer's, and its program is away too.
func (l *Link) passTurn() {
	pair := &l.State.Ring
	if (l.State.PeerCanHelp() || atomic.LoadUint32(&pair.PeerStatus().Unsent) != 0) && !pair.PeerBell().Attended() {
		pair.PeerBell().Nudge()
	}
}

func (l *Link) hasWork() bool {
	s := l.State
	arrived := s.Ring.Peek() != nil
	return s.Sending() || s.Expects() && (arrived || len(l.stash) > 0) || arrived && l.peerDrains()
}
