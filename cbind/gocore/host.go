package main

// #include <stdlib.h>
// #include "callbacks.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"pmr/core"
)

// host is a copy of a program's pmr_host_callbacks, in C memory since its context may be any word.
type host struct {
	callbacks *C.pmr_host_callbacks
	holds     atomic.Int32
}

func newHost(callbacks *C.pmr_host_callbacks) *host {
	const size = C.sizeof_pmr_host_callbacks
	return &host{callbacks: (*C.pmr_host_callbacks)(C.CBytes(unsafe.Slice((*byte)(unsafe.Pointer(callbacks)), size)))}
}

func (h *host) Rank() int { return int(h.callbacks.rank) }

func (h *host) Size() int { return int(h.callbacks.ranks) }

func (h *host) ThreadLevel() int { return int(h.callbacks.thread_level) }

func (h *host) Send(buffer []byte, peer, tag int) (core.Request, error) {
	return h.start(0, "the host's isend", buffer, peer, tag)
}

func (h *host) Receive(buffer []byte, peer, tag int) (core.Request, error) {
	return h.start(1, "the host's irecv", buffer, peer, tag)
}

func (h *host) start(receives C.int, name string, buffer []byte, peer, tag int) (core.Request, error) {
	answer := C.host_start(h.callbacks, receives, unsafe.Pointer(unsafe.SliceData(buffer)), C.size_t(len(buffer)), C.int(peer), C.int(tag))
	return core.Request(answer.request), checkCallback(name, answer.status)
}

func (h *host) Test(request core.Request) (bool, int, error) {
	answer := C.host_test(h.callbacks, C.uintptr_t(request))
	return answer.done != 0, int(answer.bytes), checkCallback("the host's test", answer.status)
}

func (h *host) Cancel(request core.Request) error {
	return checkCallback("the host's cancel", C.host_cancel(h.callbacks, C.uintptr_t(request)))
}

func (h *host) Abort(status int) { C.host_abort(h.callbacks, C.int(status)) }

func (h *host) Hold() bool {
	if h.callbacks.reserved != C.PMR_CALLBACKS_LINGER {
		return false
	}
	h.holds.Add(1)
	return true
}

func (h *host) Release() {
	if h.holds.Add(-1) < 0 {
		C.host_release(h.callbacks)
		C.free(unsafe.Pointer(h.callbacks))
	}
}

func checkCallback(name string, status C.int) error {
	if status != 0 {
		return core.CallbackFailed(name, int(status))
	}
	return nil
}
