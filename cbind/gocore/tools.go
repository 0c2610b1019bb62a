package main

// #include "core.h"
// #include "pmr_tool.h"
import "C"

import (
	"unsafe"

	"pmr/core"
)

func copyTraffic(call *C.core_call) {
	entries := core.Traffic()
	fillEntries(call, len(entries), func(to *C.pmr_traffic, i int) {
		e := &entries[i]
		*to = C.pmr_traffic{
			peer: C.int(e.Peer), messages: C.uint64_t(e.Messages), bytes: C.uint64_t(e.Bytes), fetched_bytes: C.uint64_t(e.Fetched),
			pauses_suffered: C.uint64_t(e.Suffered), pauses_imposed: C.uint64_t(e.Imposed),
		}
		*(*uintptr)(unsafe.Pointer(&to.provider)) = lastingString(e.Provider)
	})
}

func copyViews(caller core.Caller, call *C.core_call) {
	views := core.ViewWindows(caller, core.Handle(call.handle))
	fillEntries(call, len(views), func(to *C.pmr_window_view, i int) {
		view := &views[i]
		to.peer, to.bytes = C.int(view.Peer), C.size_t(view.Bytes)
		*(*core.Handle)(unsafe.Pointer(&to.comm)) = view.Comm
		*(*uintptr)(unsafe.Pointer(&to.received)) = view.Received
		*(*uintptr)(unsafe.Pointer(&to.copy_ticks)) = view.CopyTicks
	})
}

// fillEntries answers with count, and fills the caller's array, whose entries may be of an older or a newer header.
func fillEntries[T any](call *C.core_call, count int, fill func(to *T, index int)) {
	call.result = C.uintptr_t(count)
	size := uintptr(call.context)
	for i := range min(uintptr(call.count), uintptr(count)) {
		var entry T
		fill(&entry, int(i))
		room := unsafe.Slice((*byte)(unsafe.Add(call.data, i*size)), size)
		clear(room[copy(room, unsafe.Slice((*byte)(unsafe.Pointer(&entry)), unsafe.Sizeof(entry))):])
	}
}
