package offheap

// Publish32 stores v after all earlier loads and stores. amd64 keeps that order by itself; an
// atomic store would also wait for the cache lines that are still on their way.
//
//go:nosplit
func Publish32(p *uint32, v uint32) { *p = v }

// Publish64 is Publish32 for 64 bits.
//
//go:nosplit
func Publish64(p *uint64, v uint64) { *p = v }
