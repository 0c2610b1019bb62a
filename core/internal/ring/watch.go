package ring

import (
	"unsafe"

	"pmr/core/internal/offheap"
)

// watchedBytes of a payload are fetched ahead. Polling more would slow their writer down.
const watchedBytes = 512

// Watchlist holds cache lines that peers are about to write. Fetching them all while a wait polls
// lets their trips between the cores overlap, instead of following one another. A line that has
// been unmapped since is harmless.
type Watchlist struct {
	_     offheap.Marker
	count uintptr
	lines [32]uintptr
}

// Clear empties the list.
//
//go:nosplit
func (w *Watchlist) Clear() { w.count = 0 }

// Add lists the next frame of a pair, as it will lie if its payload has this length.
//
//go:nosplit
func (w *Watchlist) Add(p *Pair, bytes uintptr) {
	peer := p.peer()
	w.add(uintptr(unsafe.Pointer(&peer.slots[p.takenFrames%slotCount])))
	if bytes > inlineBytes && bytes <= watchedBytes {
		offset, _ := place(p.takenBulk, bytes)
		for i := uintptr(0); i < bytes; i += lineBytes {
			w.add(uintptr(unsafe.Pointer(&peer.bulk)) + uintptr(offset) + i)
		}
	}
}

//go:nosplit
func (w *Watchlist) add(line uintptr) {
	if w.count < uintptr(len(w.lines)) {
		w.lines[w.count] = line
		w.count++
	}
}

// Fetch starts to load the lines. A single one is left to the poll itself.
//
//go:nosplit
func (w *Watchlist) Fetch() {
	if w.count > 1 {
		prefetch(&w.lines[0], w.count)
	}
}
