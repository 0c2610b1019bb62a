package reduce

import (
	"unsafe"

	"pmr/core/internal/element"
)

//go:generate go run -C generate . -out ../kernels_amd64.s

// Kernel is the address of an assembly kernel for one type and operation; 0 is none.
// It can be kept off the Go heap.
type Kernel uintptr

// Vector returns the kernel for t and op. It returns 0 if t lacks op, or if the processor
// is not an amd64 with AVX2 and F16C.
//
//go:nosplit
func Vector(t element.Type, op element.Op) Kernel {
	if t >= element.TypeCount || op >= element.OpCount {
		return 0
	}
	return kernels[t][op]
}

type kernelTable [element.TypeCount][element.OpCount]Kernel

var kernels = supportedKernels()

// Apply sets dst[i] = left[i] op right[i] for count elements; k must not be 0.
// It is safe on a thread unknown to Go: a kernel has no frame and makes no call.
//
//go:nosplit
func (k Kernel) Apply(dst, left, right unsafe.Pointer, count uintptr) {
	apply(k, dst, left, right, count)
}
