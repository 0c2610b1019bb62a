package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
	"pmr/core/internal/traffic"
)

// Progress is what one pass over some work achieved.
type Progress uint8

// The outcomes, in rising order of what they ask of the caller.
const (
	Stalled Progress = iota
	Moved
	NeedsRuntime // the next step is one that only the ordinary entry can take
	Finished
)

// Link is one end of a channel, with the windows that are pending on it.
type Link struct {
	Ownership
	Ring ring.Pair

	Sent            traffic.Count
	sends, receives queue
	skip            uintptr // bytes still to come of a message whose receive was withdrawn
	announced       bool    // the first send awaits its answer, and nothing may follow until then
	unreadable      bool    // the peer can read only shared regions

	Shortcut Shortcut
}

// Busy reports whether any transfer is unfinished. Without the link's lock, it is a hint.
func (l *Link) Busy() bool { return l.load() != 0 }

//go:nosplit
func (l *Link) load() uint64 {
	return uint64(uintptr(unsafe.Pointer(l.sends.head)) | uintptr(unsafe.Pointer(l.receives.head)) | l.skip)
}

// Sending reports whether any send is queued.
func (l *Link) Sending() bool { return l.sends.head != nil }

// NextReceive returns the receive that the next frame is for, or nil.
//
//go:nosplit
func (l *Link) NextReceive() *Window { return l.receives.head }

// PeerCanHelp reports whether a queued window would move if the peer advanced its end.
//
//go:nosplit
func (l *Link) PeerCanHelp() bool {
	peer := l.Ring.PeerStatus()
	if l.sends.head != nil && (atomic.LoadUint32(&peer.Receiving) != 0 || l.Ring.Status().Draining != 0) {
		return true
	}
	return l.Expects() && atomic.LoadUint32(&peer.Unsent) != 0
}

// FailSends ends every queued send.
func (l *Link) FailSends(code fault.Code) {
	l.sends.fail(code)
	l.announced = false
	l.showSends()
}

// FailReceives ends every queued receive.
func (l *Link) FailReceives(code fault.Code) {
	l.receives.fail(code)
	l.skip = 0
	l.showReceives()
}

//go:nosplit
func (l *Link) showSends() { offheap.Publish32(&l.Ring.Status().Unsent, flag(l.sends.head != nil)) }

//go:nosplit
func (l *Link) showReceives() {
	offheap.Publish32(&l.Ring.Status().Receiving, flag(l.Expects()))
}

//go:nosplit
func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
