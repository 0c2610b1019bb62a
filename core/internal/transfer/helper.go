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
	// networkRound takes the place of helperRound, for that long, once a wire has been left busy.
	networkRound = time.Millisecond
)

// errand is what one pass of the helper came to.
type errand struct {
	moved   bool
	more    bool // a next step is likely to be possible soon
	crowded bool
	fetches bool // a provider may move those only while it is polled, and shows nothing before their end
}

// help is the helper goroutine. It advances links whose owner is computing, when a peer nudges it
// or a link has lain still for a whole round. It never runs the program's code.
func (e *Endpoint) help() {
	hurryUntil := time.Duration(0)
	for !e.closing.Load() {
		round := helperRound
		if Now() < hurryUntil {
			round = networkRound
		}
		nudged := e.bell.AwaitNudge(round)
		rings, wires := e.helpRings(nudged), e.helpWires(nudged)
		if wires.more && (nudged || wires.moved || wires.fetches) {
			hurryUntil = Now() + helperRound
		}
		for movedAt := Now(); (rings.more || wires.more && wires.moved) && Now()-movedAt < helperPatience && !e.closing.Load(); {
			if rings.crowded {
				ring.Yield()
			} else { // a yield would give the core to its computing owner for milliseconds
				ring.Pause()
			}
			again := e.helpWires(true)
			if wires.more = again.more; e.helpRings(true).moved || again.moved {
				movedAt = Now()
			}
		}
	}
}

func (e *Endpoint) helpRings(all bool) (result errand) {
	for _, link := range *e.windowRings.Load() {
		if !link.guard.peek() {
			continue
		}
		// The owner may be running, so these are only hints; they spare it a needless eviction.
		traffic := link.state.Ring.Traffic()
		if (all || traffic == link.seenTraffic) && link.hasWork() {
			link.guard.evict(nil)
			if link.Advance(Caller{}) {
				result = errand{moved: true, more: true, crowded: link.state.Crowded}
				link.passTurn()
			}
		}
		link.seenTraffic = traffic
		link.guard.mu.Unlock()
	}
	if e.doChores(Caller{}, true) {
		result.moved, result.more = true, true
	}
	if result.moved {
		e.bell.Ring()
	}
	return result
}

// helpWires leaves a wire to the program for as long as that reads it.
func (e *Endpoint) helpWires(all bool) (result errand) {
	for _, wire := range e.hub.Wires() {
		if wire.HasMail() {
			wire.Lock()
		} else if !wire.TryLock() {
			continue
		}
		if (wire.Unused() || all && !e.bell.Attended() || wire.HasMail()) && wire.Permits(0) {
			result.moved = wire.Advance(0) || result.moved
			result.more = result.more || wire.Busy()
			result.fetches = result.fetches || wire.Fetching()
		}
		wire.Unlock()
	}
	return result
}

// passTurn wakes the peer's helper if the next move is the peer's, and its program is away too.
func (l *ringPath) passTurn() {
	pair := &l.state.Ring
	if (l.state.PeerCanHelp() || atomic.LoadUint32(&pair.PeerStatus().Unsent) != 0) && !pair.PeerBell().Attended() {
		pair.PeerBell().Nudge()
	}
}

func (l *ringPath) hasWork() bool {
	s := l.state
	arrived := s.Ring.Peek() != nil
	return s.Sending() || s.Expects() && (arrived || len(l.stash) > 0) || arrived && l.peerDrains()
}
