package transfer

import (
	"bytes"
	"errors"
	"sync/atomic"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

const (
	// readBytes bounds one read, so that a wait on a huge message still notices an interrupt.
	readBytes = 32 << 20
	// senderGrace is the time that a sender has to get from its post to its wait.
	senderGrace = 20 * time.Microsecond
)

// stashedFrame is data that was taken with no receive for it, because its sender had to let go.
type stashedFrame struct {
	envelope ring.Envelope
	payload  []byte
}

func (l *ringPath) receive() bool {
	s := l.state
	moved := l.unstash()
	if len(l.stash) == 0 && s.Expects() {
		switch s.Receive() {
		case direct.NeedsRuntime:
			return l.answer(s.Ring.Peek())
		case direct.Moved:
			return true
		}
	}
	if !s.Expects() && l.peerDrains() {
		return l.stashFrames() || moved
	}
	return moved
}

func (l *ringPath) peerDrains() bool {
	return atomic.LoadUint32(&l.state.Ring.PeerStatus().Draining) != 0
}

// answer deals with an announcement, and reports whether it could yet.
func (l *ringPath) answer(frame *ring.Frame) bool {
	s, w := l.state, l.state.NextReceive()
	remote := *(*ring.Remote)(offheap.At(s.Ring.Payload(frame)))
	switch {
	case w == nil || !w.Plain() || l.reader == nil || l.Gone():
		s.Ring.Reply(ring.SendThis)
	case !w.Accepts(frame.Envelope()):
		s.CompleteReceive()
		s.Ring.Reply(ring.Taken)
	case remote.Cheap || s.Crowded || w.Moved > 0:
		l.read(w, remote)
	case s.Ring.PeerBell().Attended(): // two cores that copy through the ring beat one that reads
		s.Ring.Reply(ring.SendThis)
	case l.announcedAt == 0:
		l.announcedAt = Now()
		return false
	case Now()-l.announcedAt < senderGrace:
		return false
	default:
		l.read(w, remote)
	}
	l.announcedAt = 0
	return true
}

// read copies the next part of an announced message from its sender.
func (l *ringPath) read(w *direct.Window, remote ring.Remote) {
	s, n := l.state, min(w.Length-w.Moved, readBytes)
	remote.Address += w.Moved
	start := w.Copying.Start()
	err := l.reader.Read(w.Address+w.Moved, remote, n)
	switch w.Copying.Stop(start); {
	case errors.Is(err, provider.ErrUnreadable):
		s.Ring.Reply(ring.SendAll)
	case err != nil:
		s.Ring.Reply(ring.SendThis)
	case w.Moved+n < w.Length:
		w.Moved += n
	default:
		if w.Moved += n; l.Gone() { // the sender gave its buffer up during the read, or its id is another process's by now
			w.Fault = fault.PeerFailed
		}
		s.CompleteReceive()
		s.Ring.Reply(ring.Taken)
	}
}

func (l *ringPath) stashFrames() bool {
	pair, moved := &l.state.Ring, false
	for frame := pair.Peek(); frame != nil && l.peerDrains(); frame = pair.Peek() {
		moved = true
		if frame.Shape.Kind() != ring.Data {
			pair.Reply(ring.SendThis)
			break
		}
		payload := offheap.Bytes(pair.Payload(frame), frame.Shape.Bytes())
		l.stash = append(l.stash, stashedFrame{frame.Envelope(), bytes.Clone(payload)})
		l.state.Divert(direct.Stashed)
		pair.Release(uintptr(len(payload)))
		pair.PeerBell().Ring()
	}
	return moved
}

func (l *ringPath) unstash() bool {
	moved := false
	for ; len(l.stash) > 0 && l.state.Expects(); moved = true {
		frame := &l.stash[0]
		l.state.Absorb(frame.envelope, offheap.Address(frame.payload))
		frame.payload, l.stash = nil, l.stash[1:]
	}
	if moved && len(l.stash) == 0 {
		l.stash = nil
		l.state.Restore(direct.Stashed)
	}
	return moved
}
