package transfer

import (
	"bytes"
	"errors"
	"sync/atomic"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// readBytes bounds one read, so that a wait on a huge message still notices an interrupt.
const readBytes = 32 << 20

// stashedFrame is data that was taken with no receive for it, because its sender had to let go.
type stashedFrame struct {
	shape   ring.Shape
	length  uintptr
	payload []byte
}

func (l *Link) receive() bool {
	s := l.State
	moved := l.unstash()
	if len(l.stash) == 0 && s.Expects() {
		switch s.Receive() {
		case direct.NeedsRuntime:
			l.answer(s.Ring.Peek())
			return true
		case direct.Moved:
			return true
		}
	}
	if !s.Expects() && l.peerDrains() {
		return l.stashFrames() || moved
	}
	return moved
}

func (l *Link) peerDrains() bool { return atomic.LoadUint32(&l.State.Ring.PeerStatus().Draining) != 0 }

// answer reads the next part of an announced message into the next receive, or turns it down.
func (l *Link) answer(frame *ring.Frame) {
	s, w := l.State, l.State.NextReceive()
	if w == nil || !w.Plain() || l.reader == nil {
		s.Ring.Reply(ring.SendThis)
		return
	}
	if w.Accepts(frame.Shape.Element(), uintptr(frame.Total)) {
		remote := *(*ring.Remote)(offheap.At(s.Ring.Payload(frame)))
		remote.Address += w.Moved
		n := min(w.Length-w.Moved, readBytes)
		switch err := l.reader.Read(w.Address+w.Moved, remote, n); {
		case errors.Is(err, provider.ErrUnreadable):
			s.Ring.Reply(ring.SendAll)
			return
		case err != nil:
			s.Ring.Reply(ring.SendThis)
			return
		}
		if w.Moved += n; w.Moved < w.Length {
			return
		}
		if l.peerClosed() { // the sender gave its buffer up during the read
			w.Fault = fault.PeerFailed
		}
	}
	s.CompleteReceive()
	s.Ring.Reply(ring.Taken)
}

func (l *Link) stashFrames() bool {
	pair, moved := &l.State.Ring, false
	for frame := pair.Peek(); frame != nil && l.peerDrains(); frame = pair.Peek() {
		moved = true
		if frame.Shape.Kind() != ring.Data {
			pair.Reply(ring.SendThis)
			break
		}
		payload := offheap.Bytes(pair.Payload(frame), frame.Shape.Bytes())
		l.stash = append(l.stash, stashedFrame{frame.Shape, uintptr(frame.Total), bytes.Clone(payload)})
		l.State.Divert(direct.Stashed)
		pair.Release(uintptr(len(payload)))
		pair.PeerBell().Ring()
	}
	return moved
}

func (l *Link) unstash() bool {
	moved := false
	for ; len(l.stash) > 0 && l.State.Expects(); moved = true {
		frame := &l.stash[0]
		l.State.Absorb(frame.shape, frame.length, offheap.Address(frame.payload))
		frame.payload, l.stash = nil, l.stash[1:]
	}
	if moved && len(l.stash) == 0 {
		l.stash = nil
		l.State.Restore(direct.Stashed)
	}
	return moved
}
