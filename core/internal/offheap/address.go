// Package offheap maps and addresses memory outside the Go heap: users' buffers, shared
// segments, and the state that the direct entry works on.
package offheap

import "unsafe"

// At turns an address outside the Go heap into a pointer, and 0 into nil. The compiler would take
// the result of pointer arithmetic for non-nil.
//
//go:nosplit
//go:nocheckptr
func At(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// Bytes views memory as a slice.
func Bytes(address, n uintptr) []byte { return unsafe.Slice((*byte)(At(address)), n) }

// Address returns where a slice begins. The slice must not lie on a goroutine's stack.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Copy moves n bytes.
//
//go:nosplit
func Copy(dst, src, n uintptr) { memmove(At(dst), At(src), n) }

//go:linkname memmove runtime.memmove
//go:noescape
func memmove(dst, src unsafe.Pointer, n uintptr)
