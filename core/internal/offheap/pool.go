package offheap

import "sync"

const (
	slabBytes = 64 << 10
	// Records of different threads must not share a pair of cache lines.
	recordAlignment = 128
)

// Pool hands out zeroed records of one size. Their memory is never unmapped and never holds
// another kind of record, so a stale pointer to one can still be read and found stale.
type Pool struct {
	RecordBytes uintptr

	mu   sync.Mutex
	free []uintptr
}

// Get returns the address of a record.
func (p *Pool) Get() (uintptr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		slab, err := Private(slabBytes)
		if err != nil {
			return 0, err
		}
		stride := (p.RecordBytes + recordAlignment - 1) &^ (recordAlignment - 1)
		for i := slabBytes / stride; i > 0; i-- {
			p.free = append(p.free, slab.Address+(i-1)*stride)
		}
	}
	record := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return record, nil
}

// Put takes a record back.
func (p *Pool) Put(record uintptr) {
	clear(Bytes(record, p.RecordBytes))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, record)
}
