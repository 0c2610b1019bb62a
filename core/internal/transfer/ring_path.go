package transfer

import (
	"sync/atomic"
	"time"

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

// ringPath carries a link's messages through rings, with the steps that the direct entry leaves.
type ringPath struct {
	guard   *Guard
	state   *direct.Link
	node    *control.Node
	peer    *control.Peer // nil for the null rank
	channel provider.Channel
	reader  provider.Reader // nil if the channel has only its ring

	abandoned   bool // a flush has failed
	stash       []stashedFrame
	stalledAt   time.Duration // since when the peer could have helped, or 0
	announcedAt time.Duration // since when an announcement has awaited its sender, or 0
	seenTraffic uint64        // at the helper's last round
}

func (l *ringPath) fate() control.Fate {
	if l.peer == nil {
		return control.Alive
	}
	return l.peer.Fate()
}

func (l *ringPath) Fate() (control.Fate, error) {
	if fate := l.fate(); fate != control.Died {
		return fate, nil
	}
	return control.Died, l.peer.Cause()
}

func (l *ringPath) Gone() bool { return l.fate() != control.Alive || l.peerClosed() }

func (l *ringPath) peerClosed() bool {
	return atomic.LoadUint32(&l.state.Ring.PeerStatus().Closed) != 0
}

// Stranded tells why the peer's end may never arrive. Links that have it are unaffected.
func (l *ringPath) Stranded(Caller) error {
	if l.state.Ring.Attached() {
		return nil
	}
	return l.node.Failure()
}

func (l *ringPath) Adopt(w *direct.Window, region *provider.Region) (err error) {
	source := direct.Source{Readable: !w.Receives && l.reader != nil && w.Plain()}
	if source.Readable {
		if source.CheapFrom, err = l.reader.Expose(region); region != nil {
			source.Region = region.ID
		}
	}
	w.Tie(l.state, source)
	return err
}

func (*ringPath) Disown(*direct.Window) {}

func (*ringPath) Init(w *direct.Window) { w.Init() }

// Post makes a send to a rank that is known to have died fail at its wait. One to a rank that
// merely ended may succeed, as it would have a moment earlier.
func (l *ringPath) Post(w *direct.Window, bytes uintptr) {
	if l.abandoned && !w.Receives { // half a message may be in the ring
		w.Phase, w.Complete, w.Fault = direct.Posted, true, fault.PeerFailed
		return
	}
	w.Post(bytes)
	if !w.Receives && w.Complete && l.fate() == control.Died && !l.peerClosed() {
		w.Fault = fault.PeerFailed
	}
}

func (*ringPath) Push(Caller) {}

func (l *ringPath) Advance(Caller) bool {
	s := l.state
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

func (l *ringPath) askForHelp() {
	if l.stalledAt == 0 {
		l.stalledAt = Now()
		return
	}
	stalled, bell := Now()-l.stalledAt, l.state.Ring.PeerBell()
	if stalled > nudgeAttendedAfter || stalled > nudgeAfter && !bell.Attended() {
		bell.Nudge()
		l.stalledAt += stalled
	}
}

func (l *ringPath) holds(w *direct.Window) bool {
	return l.state.Sending() && (w == nil || !w.Receives && !w.Complete)
}

func (l *ringPath) drain(*direct.Window) {
	atomic.AddUint32(&l.state.Ring.Status().Draining, 1)
	l.state.Ring.PeerBell().Ring()
}

func (l *ringPath) drained() { atomic.AddUint32(&l.state.Ring.Status().Draining, ^uint32(0)) }

// abandon tells a peer that is out of reach not to trust what it reads from now on.
func (l *ringPath) abandon(error) {
	atomic.StoreUint32(&l.state.Ring.Status().Closed, 1)
	l.state.FailSends(fault.PeerFailed)
	l.state.Divert(direct.Failed)
	l.abandoned = true
}

func (l *ringPath) dropSends() { l.abandon(nil) }

func (l *ringPath) close(Caller) {
	atomic.StoreUint32(&l.state.Ring.Status().Closed, 1)
	l.state.Ring.PeerBell().Ring()
	l.channel.Close()
	l.stash = nil
}
