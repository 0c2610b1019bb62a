//go:build !cgo

package offheap

import "golang.org/x/sys/unix"

func unmap(m Mapping) { _ = unix.MunmapPtr(At(m.Address), m.Bytes) }
