package direct

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
)

// Handle names an object to a program: a kind, a generation that is never used twice, and a slot.
type Handle uint64

// Kind is the kind of object that a handle names.
type Kind uint64

// The kinds.
const (
	CommKind Kind = iota + 1
	ConnectionKind
	WindowKind
	ExchangeKind
)

const (
	slotCount = 1 << 20
	kindShift = 60
)

// Record begins every object that the direct entry finds by its handle.
type Record struct {
	_      offheap.Marker
	handle uint64
}

// records survives finalize. Only the pages of slots that were used become resident.
var records [slotCount]uintptr

var slots struct {
	sync.Mutex
	free       []uint64
	used       uint64
	generation uint64
}

// NewHandle names a record, which is nil for an object that the direct entry does not serve.
func NewHandle(kind Kind, record *Record) (Handle, error) {
	slots.Lock()
	defer slots.Unlock()
	var slot uint64
	if last := len(slots.free) - 1; last >= 0 {
		slot, slots.free = slots.free[last], slots.free[:last]
	} else if slot = slots.used; slot < slotCount {
		slots.used++
	} else {
		return 0, fault.New(fault.System, "%d handles are in use, which is the limit; free some", slotCount)
	}
	slots.generation++
	handle := uint64(kind)<<kindShift | slots.generation*slotCount%(1<<kindShift) | slot
	if record != nil {
		atomic.StoreUint64(&record.handle, handle)
		atomic.StoreUintptr(&records[slot], uintptr(unsafe.Pointer(record)))
	}
	return Handle(handle), nil
}

// Retire makes a handle invalid for good.
func (h Handle) Retire() {
	slot := uint64(h) % slotCount
	if record := atomic.SwapUintptr(&records[slot], 0); record != 0 {
		atomic.StoreUint64(&(*Record)(offheap.At(record)).handle, 0)
	}
	slots.Lock()
	defer slots.Unlock()
	slots.free = append(slots.free, slot)
}

// find returns the record that a handle names, or nil.
//
//go:nosplit
func (h Handle) find(kind Kind) unsafe.Pointer {
	record := offheap.At(atomic.LoadUintptr(&records[h%slotCount]))
	if record == nil || Kind(h>>kindShift) != kind || !(*Record)(record).is(h) {
		return nil
	}
	return record
}

//go:nosplit
func (r *Record) is(h Handle) bool { return atomic.LoadUint64(&r.handle) == uint64(h) }
