//go:build !cgo

package offheap

// Marker is empty without cgo, where there is no direct entry.
type Marker struct{}
