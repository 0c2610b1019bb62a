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
	fillEntries(call, len(views), func(to *C.pmr_window_view, i int) {
		view := &views[i]
		to.peer, to.bytes = C.int(view.Peer), C.size_t(view.Bytes)
		*(*core.Handle)(unsafe.Pointer(&to.comm)) = view.Comm
		*(*uintptr)(unsafe.Pointer(&to.received)) = view.Received
		*(*uintptr)(unsafe.Pointer(&to.copy_ticks)) = view.CopyTicks
	})
}
