// Command gocore is libpmr_core.so, the Go half of the C ABI. The C front loads it at the first
// init, and it turns the front's calls into those of package core.
package main

// #cgo CFLAGS: -I../include
// #include "callbacks.h"
import "C"

import (
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"pmr/core"
)

// ownThreads is enough for our goroutines, and small on a large host.
const ownThreads = 4

var (
	process   core.Process
	threadsMu sync.Mutex
)

// This does not compile if the C front leaves too little room for a thread's state.
const _ = unsafe.Sizeof(C.core_thread{}.state) - core.ThreadBytes

func init() {
	runtime.GOMAXPROCS(ownThreads + 1)
	go startThreads()
}

// startThreads leaves Go idle threads for every hand-over, so that it starts none in the steady
// state. A goroutine that blocks while it is locked to its thread makes Go start another.
func startThreads() {
	var locked sync.WaitGroup
	locked.Add(ownThreads + 1)
	for range ownThreads + 1 {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
}

// makeRoomFor gives each calling thread a processor of Go's. A thread keeps one for milliseconds
// after its call, and another would otherwise wait for that.
func makeRoomFor(callers int) {
	threadsMu.Lock()
	defer threadsMu.Unlock()
	if wanted := ownThreads + callers; wanted > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(wanted)
	}
}

func main() {}

//export pmrcore_call
func pmrcore_call(call *C.core_call) C.int {
	core.ReserveStack()
	thread := (*core.Thread)(unsafe.Pointer(call.thread))
	caller := core.Caller{Token: uintptr(unsafe.Pointer(thread))}
	if call.thread.direct != 0 {
		caller.Thread = thread
	}
	if call.thread.interrupted != nil {
		caller.Interrupted = interrupted
	}
	thread.Enter()
	err := dispatch(caller, call)
	if thread.Leave(); err != nil {
		return report(call.thread, core.Explain(err))
	}
	return C.PMR_SUCCESS
}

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

func interrupted(thread uintptr) bool {
	return C.ask_interrupted(C.uintptr_t(thread)) != 0
}

func report(thread *C.core_thread, failure *core.Error) C.int {
	message := unsafe.Slice((*byte)(unsafe.Pointer(&thread.message[0])), len(thread.message))
	text := strings.ToValidUTF8(failure.Message[:min(len(failure.Message), len(message)-1)], "")
	message[copy(message, text)] = 0
	ranks := failure.Ranks[:min(len(failure.Ranks), len(thread.failed_ranks))]
	for i, rank := range ranks {
		thread.failed_ranks[i] = C.int(rank)
	}
	if thread.failed_count, thread.left_pending = C.size_t(len(ranks)), 0; failure.Pending {
		thread.left_pending = 1
	}
	return C.int(failure.Code)
}
