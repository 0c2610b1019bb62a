package ring

import (
	"sync/atomic"
	"unsafe"
)

// Anticipate is for an end that has sent a frame, and will probably send another as long. It takes
// that one's lines from the peer's cache now, while the peer does not poll them yet, and reads the
// credits if they have run out. Those trips then overlap with a wait.
//
//go:nosplit
func (p *Pair) Anticipate(bytes uintptr) {
	if bytes >= bypassFrom {
		return
	}
	claimLines(uintptr(unsafe.Pointer(p.out.slot(p.sentFrames))), lineBytes)
	if bytes > InlineBytes {
		offset, _ := p.place(p.sentBulk, bytes)
		claimLines(p.out.payload(offset), bytes)
	}
	if p.sentFrames == p.frameLimit {
		p.frameLimit = atomic.LoadUint64(&p.peer().taken().takenFrames) + slotCount
	}
}

// Glimpse starts to load the peer's next payload, if one of this length is too long for a Watchlist. It is done
// once, at a time when the peer has probably written it.
//
//go:nosplit
func (p *Pair) Glimpse(bytes uintptr) {
	if bytes > WatchedBytes && bytes < bypassFrom {
		offset, _ := p.place(p.takenBulk, bytes)
		fetchLines(p.peer().payload(offset), bytes)
	}
}
