//go:build cgo

package offheap

import "runtime/cgo"

// Marker, as a struct's first field, says that the struct never lies on the Go heap or stack.
// Pointers to it are then stored without a write barrier, which the direct entry could not call.
type Marker = cgo.Incomplete
