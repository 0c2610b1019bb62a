//go:build !amd64

package offheap

import "sync/atomic"

// Publish32 stores v after all earlier loads and stores.
func Publish32(p *uint32, v uint32) { atomic.StoreUint32(p, v) }

// Publish64 is Publish32 for 64 bits.
func Publish64(p *uint64, v uint64) { atomic.StoreUint64(p, v) }
