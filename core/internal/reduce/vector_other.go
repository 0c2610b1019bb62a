//go:build !amd64

package reduce

import "unsafe"

func supportedKernels() kernelTable { return kernelTable{} }

func apply(Kernel, unsafe.Pointer, unsafe.Pointer, unsafe.Pointer, uintptr) {
	panic("reduce: this architecture has no vector kernels")
}
