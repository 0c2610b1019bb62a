package main

// #include <stdint.h>
import "C"

import (
	"runtime"
	"runtime/debug"
)

// pmrcore_allocations counts the Go heap's allocations so far, for tests and benchmarks.
//
//export pmrcore_allocations
func pmrcore_allocations() C.uint64_t {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return C.uint64_t(stats.Mallocs)
}

// pmrcore_holdings collects the garbage, returns its pages, and tells tests what is left.
//
//export pmrcore_holdings
func pmrcore_holdings(heapBytes, goroutines *C.long) {
	runtime.GC() // a sync.Pool lets go in two steps
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	*heapBytes, *goroutines = C.long(stats.HeapAlloc), C.long(runtime.NumGoroutine())
}
