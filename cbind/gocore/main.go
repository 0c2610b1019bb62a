// Command gocore is libpmr_core.so, the Go half of the C ABI. The C front loads it at the first
// init, and it turns the front's calls into those of package core.
package main

// #cgo CFLAGS: -I../include
// #include "callbacks.h"
import "C"

import (
	"strings"
	"unsafe"

	"pmr/core"
)

var process core.Process

// This does not compile if the C front leaves too little room for a thread's state.
const _ = unsafe.Sizeof(C.core_thread{}.state) - core.ThreadBytes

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
