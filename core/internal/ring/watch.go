package ring

import (
	"unsafe"

	"pmr/core/internal/offheap"
)

// WatchedBytes of a payload are fetched ahead. Polling more would slow their writer down.
const WatchedBytes = 512

// Watchlist holds cache lines that peers are about to write. Fetching them all while a wait polls
// lets their trips between the cores overlap, instead of following one another. A line that has
// been unmapped since is harmless.
type Watchlist struct {
	_       offheap.Marker
	count   uintptr
	entries [8]watched
}

// watched is a frame's slot, and the lines of its payload if they lie elsewhere.
type watched struct{ slot, payload, bytes uintptr }

// Clear empties the list.
//
//go:nosplit
func (w *Watchlist) Clear() { w.count = 0 }

// Add lists the next frame of a pair, as it will lie if its payload has this length.
//
//go:nosplit
func (w *Watchlist) Add(p *Pair, bytes uintptr) {
	count := w.count
	if count >= uintptr(len(w.entries)) {
		return
	}
	peer, entry := p.peer(), &w.entries[count]
	w.count++
	entry.slot, entry.bytes = uintptr(unsafe.Pointer(peer.slot(p.takenFrames))), 0
	if bytes > InlineBytes && bytes <= WatchedBytes {
		offset, _ := p.place(p.takenBulk, bytes)
		entry.payload, entry.bytes = peer.payload(offset), bytes
	}
}

// Fetch starts to load the lines. A single one is left to the poll itself.
//
//go:nosplit
func (w *Watchlist) Fetch() {
	if w.count > 1 || w.count == 1 && w.entries[0].bytes != 0 {
		prefetch(&w.entries[0], w.count)
	}
}
