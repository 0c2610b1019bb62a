//go:build ofi && cgo

package ofi

// #include "shim.h"
import "C"

import (
	"unsafe"

	"pmr/core/internal/leafcall"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
)

// The plainest cases of Write and Read, for the direct entry. This code has no Go runtime: it
// stores no pointer, and checks no index.

var injectFunction, pollFunction = uintptr(C.ofi_inject_directly), uintptr(C.ofi_poll_directly)

func (w *wire) Shortcut() provider.Shortcut {
	return provider.Shortcut{Wire: unsafe.Pointer(w), Write: writeDirectly, Peek: peekDirectly, Release: releaseDirectly}
}

//go:nosplit
func writeDirectly(self unsafe.Pointer, first, firstBytes, second, secondBytes uintptr) bool {
	w := (*wire)(self)
	e, bytes := w.e, headerBytes+firstBytes+secondBytes
	if bytes > uintptr(e.maxInject) || !e.lock.tryEnter() {
		return false
	}
	sent := w.hasSent && w.failure == nil && w.unread < window
	if sent {
		message := uintptr(unsafe.Pointer(unsafe.SliceData(e.staging)))
		w.nextHeader().putSized((*[headerBytes]byte)(offheap.At(message)), int(bytes))
		offheap.Copy(message+headerBytes, first, firstBytes)
		offheap.Copy(message+headerBytes+firstBytes, second, secondBytes)
		if sent = leafcall.C(injectFunction, uintptr(e.address), message, bytes, uintptr(w.address)) == 0; sent {
			w.sentBytes(int(bytes))
		}
	}
	e.lock.leave()
	return sent
}

// peekDirectly leaves any completion but the wire's next message to poll.
//
//go:nosplit
func peekDirectly(self unsafe.Pointer) (address uintptr, bytes int) {
	w := (*wire)(self)
	e := w.e
	if !e.lock.tryEnter() {
		return 0, -1
	}
	plain := !w.readable() && w.owed < window/2-1 && w.failure == nil
	if plain && e.handled == e.completed {
		e.handled, e.completed = 0, leafcall.C(pollFunction, uintptr(e.address), uintptr(min(e.waitingTries, directTries)), 0, 0)
		if e.completed == 0 {
			e.lock.leave()
			return 0, 0
		}
	}
	if plain && e.completed > 0 {
		operation, length := e.nextCompletion()
		if operation < firstSend && length > headerBytes && length <= uintptr(e.port.capacity) {
			message := e.buffers.Address + operation*bufferStride
			h, stated := headerAt((*[headerBytes]byte)(offheap.At(message)))
			if stated == int(length) && h.route == w.own && h.sequence == w.toRead && int(h.credits) <= w.unread {
				return message + headerBytes, stated - headerBytes
			}
		}
	}
	e.lock.leave()
	return 0, -1
}

//go:nosplit
func releaseDirectly(self unsafe.Pointer, taken bool) {
	w := (*wire)(self)
	e := w.e
	if taken {
		operation, _ := e.nextCompletion()
		h, _ := headerAt((*[headerBytes]byte)(offheap.At(e.buffers.Address + operation*bufferStride)))
		w.unread, w.toRead, w.owed = w.unread-int(h.credits), w.toRead+1, w.owed+1
		e.idle(int(operation))
		e.handled++
	}
	e.lock.leave()
}
