package reduce

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func supportedKernels() kernelTable {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasF16C {
		return kernelTable{}
	}
	return *avx2Kernels()
}

func avx2Kernels() *kernelTable

//go:noescape
func apply(k Kernel, dst, left, right unsafe.Pointer, count uintptr)
