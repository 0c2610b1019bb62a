package direct

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Latch guards state that many links share, so that no one thread can own it. The direct entry
// takes it only if it is free, and for microseconds.
type Latch struct {
	_    offheap.Marker
	held uint32
}

// A latch is reused as it is, never cleared or unmapped: a call on a stale handle may still try it.
var (
	latchPool    = offheap.Pool{RecordBytes: unsafe.Sizeof(Latch{})}
	spareLatches struct {
		sync.Mutex
		list []*Latch
	}
)

// NewLatch returns a latch.
func NewLatch() (*Latch, error) {
	spareLatches.Lock()
	defer spareLatches.Unlock()
	if last := len(spareLatches.list) - 1; last >= 0 {
		latch := spareLatches.list[last]
		spareLatches.list = spareLatches.list[:last]
		return latch, nil
	}
	record, err := latchPool.Get()
	return (*Latch)(offheap.At(record)), err
}

// Free gives back a latch that no link names.
func (l *Latch) Free() {
	spareLatches.Lock()
	defer spareLatches.Unlock()
	spareLatches.list = append(spareLatches.list, l)
}

// TryEnter takes the latch if it is free.
//
//go:nosplit
func (l *Latch) TryEnter() bool { return atomic.CompareAndSwapUint32(&l.held, 0, 1) }

// Enter waits for a direct call to leave.
func (l *Latch) Enter() {
	for !l.TryEnter() {
		ring.Yield()
	}
}

// Leave frees the latch.
//
//go:nosplit
func (l *Latch) Leave() { offheap.Publish32(&l.held, 0) }
