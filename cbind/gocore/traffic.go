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
