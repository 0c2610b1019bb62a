// Package traffic counts what this process sends to each rank of its job. Whoever sends adds to a count
// of its own with plain stores, and a reader sums them. The sums outlast links, communicators and finalize.
package traffic

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
)

// Count has one writer at a time.
type Count struct {
	_               offheap.Marker
	messages, bytes uint64
}

// Add counts a message.
//
//go:nosplit
func (c *Count) Add(bytes uintptr) {
	c.messages++
	c.bytes += uint64(bytes)
}

func (c *Count) read() (messages, bytes uint64) {
	return atomic.LoadUint64(&c.messages), atomic.LoadUint64(&c.bytes)
}

var wanted uint32

// Want has the sheets filled from now on. Until then they are not, since that adds a tenth to a short access.
func Want() { atomic.StoreUint32(&wanted, 1) }

// Wanted reports whether they are.
//
//go:nosplit
func Wanted() bool { return atomic.LoadUint32(&wanted) != 0 }

// Sheet is one thread's counts of its accesses to mapped memory, which has no owner whose count would do.
// It has a line for each rank of the host. The zero value is none.
type Sheet uintptr

// Line is a place in every sheet. No account has the zero value.
type Line uintptr

type sheetLine struct{ puts, gets Count }

// sheetLines is enough for the most ranks that a host takes. Only the pages in use become resident.
const sheetLines = 4096 + 1

// Puts returns the count of the accesses that carry data to a rank.
//
//go:nosplit
func (s Sheet) Puts(line Line) *Count { return &s.at(line).puts }

// Gets returns the count of those that fetch data.
//
//go:nosplit
func (s Sheet) Gets(line Line) *Count { return &s.at(line).gets }

//go:nosplit
func (s Sheet) at(line Line) *sheetLine { return (*sheetLine)(offheap.At(uintptr(s) + uintptr(line))) }

// NewSheet returns one that lasts as long as the process.
func NewSheet() Sheet {
	lines := make([]uint64, sheetLines*unsafe.Sizeof(sheetLine{})/8)
	sheet := Sheet(unsafe.Pointer(&lines[0]))
	ledger.Lock()
	defer ledger.Unlock()
	ledger.sheets[sheet] = lines
	return sheet
}
