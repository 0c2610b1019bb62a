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
	call.result = C.uintptr_t(len(entries))
	room := unsafe.Slice((*C.pmr_traffic)(call.data), min(call.count, C.size_t(len(entries))))
	for i := range room {
		e := &entries[i]
		room[i] = C.pmr_traffic{
			peer: C.int(e.Peer), messages: C.uint64_t(e.Messages), bytes: C.uint64_t(e.Bytes), fetched_bytes: C.uint64_t(e.Fetched),
			pauses_suffered: C.uint64_t(e.Suffered), pauses_imposed: C.uint64_t(e.Imposed),
		}
		*(*uintptr)(unsafe.Pointer(&room[i].provider)) = lastingString(e.Provider)
	}
}
