//go:build cgo

package offheap

// #include <sys/mman.h>
import "C"

// unmap goes through the C library, since MPI may have seen the memory. On an RDMA network MPI keeps
// pages registered until its hook in munmap reports their end. After Go's own system call it would
// go on using them for whatever is mapped there next, in the program's messages too.
func unmap(m Mapping) { C.munmap(At(m.Address), C.size_t(m.Bytes)) }
