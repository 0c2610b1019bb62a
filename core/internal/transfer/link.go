package transfer

import (
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
)

const (
	// nudgeAfter is how long a peer that could help may stay away before its helper is woken.
	nudgeAfter = 100 * time.Microsecond
	// nudgeAttendedAfter applies instead while the peer is in a wait, and so probably busy copying.
	nudgeAttendedAfter = 10 * time.Millisecond
)

// Link is one end of a channel. Unless they say otherwise, its methods need its lock.
type Link struct {
	Guard
	State    *direct.Link
	Provider string

	endpoint *Endpoint
	id       linkID
	channel  provider.Channel
	reader   provider.Reader // nil if the channel has only its ring

	abandoned   bool // a flush has failed
	stash       []stashedFrame
	stalledAt   time.Duration // since when the peer could have helped, or 0
	announcedAt time.Duration // since when an announcement has awaited its sender, or 0
	seenTraffic uint64        // at the helper's last round
}

// Fate returns what is known of the peer's process. It needs no lock.
func (l *Link) Fate() control.Fate {
	if l.id.peer == nil {
		return control.Alive
	}
	return l.id.peer.Fate()
}

// Gone reports whether the peer has written its last frame.
func (l *Link) Gone() bool { return l.Fate() != control.Alive || l.peerClosed() }

func (l *Link) peerClosed() bool { return atomic.LoadUint32(&l.State.Ring.PeerStatus().Closed) != 0 }

// Stranded returns why the peer's end may never arrive, or nil. Links that have it are unaffected.
func (l *Link) Stranded() error {
	if l.State.Ring.Attached() {
		return nil
	}
	return l.endpoint.Node.Failure()
}

// Adopt ties a window, whose layout is set, to the link. A send's buffer may lie in region.
func (l *Link) Adopt(w *direct.Window, region *provider.Region) (err error) {
	source := direct.Source{Readable: !w.Receives && l.reader != nil && w.Plain()}
	if source.Readable {
		if source.CheapFrom, err = l.reader.Expose(region); region != nil {
			source.Region = region.ID
		}
	}
	w.Tie(l.State, source)
	return err
}

// Post starts a window. A send to a rank that is known to have died fails at its wait. One to a
// rank that merely ended may succeed, as it would have a moment earlier.
func (l *Link) Post(w *direct.Window, bytes uintptr) {
	if l.abandoned && !w.Receives { // half a message may be in the ring
		w.Phase, w.Complete, w.Fault = direct.Posted, true, fault.PeerFailed
		return
	}
	w.Post(bytes)
	if !w.Receives && w.Complete && l.Fate() == control.Died && !l.peerClosed() {
		w.Fault = fault.PeerFailed
	}
}

// Advance takes every step that is possible now, and reports whether there was one.
func (l *Link) Advance() bool {
	s := l.State
	if s.Ring.Void {
		return false
	}
	gone := l.Gone() // read first: all that the peer wrote before is then visible below
	sent := s.Sending() && s.Send() == direct.Moved
	received := l.receive()
	if gone && s.Busy() && !sent && !received {
		s.FailSends(fault.PeerFailed)
		s.FailReceives(fault.PeerFailed)
		return true
	}
	if sent || received || !s.PeerCanHelp() {
		l.stalledAt = 0
		return sent || received
	}
	l.askForHelp()
	return false
}

func (l *Link) askForHelp() {
	if l.stalledAt == 0 {
		l.stalledAt = now()
		return
	}
	stalled, bell := now()-l.stalledAt, l.State.Ring.PeerBell()
	if stalled > nudgeAttendedAfter || stalled > nudgeAfter && !bell.Attended() {
		bell.Nudge()
		l.stalledAt += stalled
	}
}

// Flush returns once a posted send, or every one if w is nil, has left its buffer. The peer takes
// them unmatched if it must, so its program is not awaited. The lock is released meanwhile; Flush
// reports whether it holds it again. After an error the sends are dropped, and the link with them.
func (l *Link) Flush(c Caller, w *direct.Window) (locked bool, err error) {
	goal := &flushGoal{l, w}
	if goal.reached() {
		return true, nil
	}
	atomic.AddUint32(&l.State.Ring.Status().Draining, 1)
	l.State.Ring.PeerBell().Ring()
	crowded := l.State.Crowded
	l.Unlock(c)
	err = l.endpoint.Await(Caller{Thread: c.Thread}, Forever, crowded, goal)
	if !l.Lock(c) {
		return false, err
	}
	atomic.AddUint32(&l.State.Ring.Status().Draining, ^uint32(0))
	if err != nil { // the peer is out of reach, and must not trust what it reads from now on
		atomic.StoreUint32(&l.State.Ring.Status().Closed, 1)
		l.State.FailSends(fault.PeerFailed)
		l.State.Divert(direct.Failed)
		l.abandoned = true
		err = fmt.Errorf("a posted send was dropped: %w", err)
	}
	return true, err
}

type flushGoal struct {
	link   *Link
	window *direct.Window
}

func (g *flushGoal) reached() bool {
	return !g.link.State.Sending() || g.window != nil && g.window.Complete
}

func (g *flushGoal) Poll(c Caller) (direct.Progress, error) {
	if !g.link.Lock(c) {
		return direct.Finished, nil
	}
	defer g.link.Unlock(c)
	if moved := g.link.Advance(); moved || g.reached() {
		return ProgressOf(moved, g.reached()), nil
	}
	return direct.Stalled, g.link.Stranded()
}

// Close ends the link and retires its lock. Its windows must be detached, and its sends flushed.
func (l *Link) Close() {
	pair := &l.State.Ring
	if !pair.Void {
		atomic.StoreUint32(&pair.Status().Closed, 1)
		pair.PeerBell().Ring()
	}
	l.endpoint.remove(l)
	l.channel.Close()
	l.stash = nil
	l.Retire()
	l.endpoint.bell.Ring()
	linkPool.Put(uintptr(unsafe.Pointer(l.State)))
}
