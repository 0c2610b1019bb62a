package direct

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
)

// Handle names an object to a program: a generation that is never used twice, and a slot.
type Handle uint64

// Kind is the kind of object that a handle names.
type Kind uint8

// The kinds.
const (
	CommKind Kind = iota
	WindowKind
	ExchangeKind
	HaloKind
	PersistentKind
	HeapKind
	MailboxKind // lies under the handle of its communicator
	RequestKind // has slots of its own
	OtherKind   // has no record
)

// A generation's lowest bits tell the C front which entry takes a pmr_exchange, as in core.h.
const entryCount = 4

func (k Kind) entry() uint64 { return [OtherKind + 1]uint64{HaloKind: 1, PersistentKind: 2}[k] }

// SlotCount limits the handles that are alive at once.
const SlotCount = 1 << 20

// Slot returns a number below SlotCount that no other live handle has.
func (h Handle) Slot() uint64 { return uint64(h) % SlotCount }

// Record begins every object that the direct entry finds by its handle.
type Record struct {
	_      offheap.Marker
	handle uint64
}

// records survives finalize. Only the pages of slots that were used become resident.
var records [OtherKind][SlotCount]uintptr

var slots struct {
	sync.Mutex
	free       []uint64
	used       uint64
	generation uint64
}

// NewHandle names a record, or an object of OtherKind.
func NewHandle(kind Kind, record *Record) (Handle, error) {
	slots.Lock()
	defer slots.Unlock()
	var slot uint64
	if last := len(slots.free) - 1; last >= 0 {
		slot, slots.free = slots.free[last], slots.free[:last]
	} else if slot = slots.used; slot < SlotCount {
		slots.used++
	} else {
		return 0, fault.New(fault.System, "%d handles are in use, which is the limit; free some", SlotCount)
	}
	slots.generation = slots.generation&^(entryCount-1) + entryCount + kind.entry()
	handle := slots.generation*SlotCount | slot
	if kind != OtherKind {
		atomic.StoreUint64(&record.handle, handle)
		atomic.StoreUintptr(&records[kind][slot], uintptr(unsafe.Pointer(record)))
	}
	return Handle(handle), nil
}

// Retire makes a handle invalid for good.
func (h Handle) Retire() {
	slot := h.Slot()
	for kind := range RequestKind {
		if record := (*Record)(h.find(kind)); record != nil {
			atomic.StoreUint64(&record.handle, 0)
			atomic.StoreUintptr(&records[kind][slot], 0)
		}
	}
	slots.Lock()
	defer slots.Unlock()
	slots.free = append(slots.free, slot)
}

// find returns the record in a handle's slot, or nil. The caller asks whether it is the handle's
// once it knows that it owns the record, since until then another thread may be freeing it.
//
//go:nosplit
func (h Handle) find(kind Kind) unsafe.Pointer {
	return offheap.At(atomic.LoadUintptr(&records[kind][h%SlotCount]))
}

// differs is 0 if the record is the handle's.
//
//go:nosplit
func (r *Record) differs(h Handle) uint64 { return atomic.LoadUint64(&r.handle) ^ uint64(h) }

//go:nosplit
func (r *Record) is(h Handle) bool { return atomic.LoadUint64(&r.handle) == uint64(h) }
