package transfer

import (
	"fmt"
	"unsafe"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/traffic"
)

// Link is one end of a channel. Unless they say otherwise, its methods need its lock.
type Link struct {
	Guard
	path
	State    *direct.Link
	Provider string
	World    int // as in its Target
	// Relayed is the channel of a link over a wire, or nil for one through rings.
	Relayed *relay.Channel

	endpoint *Endpoint
	id       linkID
	route    relay.Route
	owner    Owner
	account  *traffic.Account // nil until the program asks for the link, and for the null rank
	rank     int              // the peer's, for the owner
}

// path is the way that a link's messages take: rings in shared memory, or a wire.
type path interface {
	// Adopt ties a window, whose layout is set, to the link. A send's buffer may lie in region.
	Adopt(w *direct.Window, region *provider.Region) error
	// Disown undoes Adopt, for a window that is not queued or a link that is about to close.
	Disown(w *direct.Window)
	// Init and Post are a window's. They may leave it to Push to start what they have queued.
	Init(w *direct.Window)
	Post(w *direct.Window, bytes uintptr)
	Push(c Caller)
	// Advance takes every step that is possible now, and reports whether there was one.
	Advance(c Caller) bool
	// Gone reports whether the peer has sent its last message.
	Gone() bool
	// Fate returns what is known of the peer's process, and why it is out of reach, if that is known.
	Fate() (control.Fate, error)
	// Stranded returns why the caller would wait in vain, or nil.
	Stranded(c Caller) error

	// holds reports whether the peer or the network may yet touch a window's buffer, or any if w is nil.
	holds(w *direct.Window) bool
	// drain has the peer take the sends up to w, or all, unmatched. drained undoes it.
	drain(w *direct.Window)
	drained()
	// abandon drops the sends, and lets no others follow.
	abandon(cause error)
	// dropSends does so at once, and harms no other link. It does nothing while the network may read one.
	dropSends()
	close(c Caller)
}

// Flush returns once nobody but the link can touch a posted window's buffer, or every one's if w
// is nil. The peer takes sends unmatched if it must, so its program is not awaited. The lock is
// released meanwhile; Flush reports whether it holds it again. After an error the sends are
// dropped, and the link with them. Those of a forsaken owner are dropped with no error.
func (l *Link) Flush(c Caller, w *direct.Window) (locked bool, err error) {
	if !l.mustFlush(w) {
		return true, nil
	}
	l.drain(w)
	for crowded := l.State.Crowded; err == nil && l.holds(w); { // another thread may begin a fetch
		l.Unlock(c)
		if goal := (&flushGoal{l, w}); l.owner != nil {
			err = l.owner.AwaitFlush(c, l.rank, l.World, goal)
		} else {
			err = l.endpoint.Await(c.Patient(), Forever, crowded, goal, Saying("a posted send to be taken"))
		}
		if !l.Lock(c) {
			return false, err
		}
	}
	if l.drained(); err != nil {
		l.abandon(err)
		err = fmt.Errorf("a posted send was dropped: %w", err)
	}
	return true, err
}

func (l *Link) forsaken() bool { return l.owner != nil && l.owner.Forsaken() }

// mustFlush is holds, once the sends that nobody will receive are dropped.
func (l *Link) mustFlush(w *direct.Window) bool {
	if l.forsaken() && l.holds(w) {
		l.State.Divert(direct.Failed)
		l.dropSends()
	}
	return l.holds(w)
}

// Release is Flush for a window that is being freed. It also withdraws a receive, and disowns the window.
func (l *Link) Release(c Caller, w *direct.Window) (locked bool, err error) {
	if locked = true; w.Pending() {
		locked, err = l.Flush(c, w)
	}
	if locked && w.Link != nil { // else it was detached meanwhile
		if w.Receives && w.Pending() && !w.Complete {
			l.State.Withdraw(w)
		}
		l.Disown(w)
	}
	return locked, err
}

type flushGoal struct {
	link   *Link
	window *direct.Window
}

func (g *flushGoal) Poll(c Caller) (direct.Progress, error) {
	l := g.link
	if !l.Lock(c) {
		return direct.Finished, nil
	}
	defer l.Unlock(c)
	if moved, held := l.Advance(c), l.mustFlush(g.window); moved || !held {
		return ProgressOf(moved, !held), nil
	}
	return direct.Stalled, l.Stranded(c)
}

// Close ends the link and retires its lock. Its windows must be flushed and disowned.
func (l *Link) Close(c Caller) {
	if l.Relayed != nil && l.forsaken() { // the peer may be stuck, and must not hold up this rank's end
		l.Relayed.Recall()
	}
	l.endpoint.remove(l)
	if l.close(c); l.account != nil {
		l.account.Settle(&l.State.Sent)
	}
	l.Retire()
	l.endpoint.bell.Ring()
	linkPool.Put(uintptr(unsafe.Pointer(l.State)))
}
