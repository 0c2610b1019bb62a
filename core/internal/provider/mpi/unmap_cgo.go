//go:build cgo

package mpi

// #include <sys/mman.h>
import "C"

import "pmr/core/internal/offheap"

// unmap frees memory that MPI has seen. On an RDMA network MPI keeps such pages registered until its
// hook in the C library's munmap reports their end. After Go's own system call it would go on using
// them for whatever is mapped there next, in the program's messages too.
func unmap(m *offheap.Mapping) {
	if m.Address != 0 {
		C.munmap(offheap.At(m.Address), C.size_t(m.Bytes))
		*m = offheap.Mapping{}
	}
}
