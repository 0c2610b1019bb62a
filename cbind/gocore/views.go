package main

// #include "core.h"
// #include "pmr_tool.h"
import "C"

import (
	"unsafe"

	"pmr/core"
)

func copyViews(caller core.Caller, call *C.core_call) {
	views := core.ViewWindows(caller, core.Handle(call.handle))
	call.result = C.uintptr_t(len(views))
	room := unsafe.Slice((*C.pmr_window_view)(call.data), min(call.count, C.size_t(len(views))))
	for i := range room {
		view := &views[i]
		room[i].peer, room[i].bytes = C.int(view.Peer), C.size_t(view.Bytes)
		*(*core.Handle)(unsafe.Pointer(&room[i].comm)) = view.Comm
		*(*uintptr)(unsafe.Pointer(&room[i].received)) = view.Received
		*(*uintptr)(unsafe.Pointer(&room[i].copy_ticks)) = view.CopyTicks
	}
}
