package main

// #include "core.h"
import "C"

import (
	"unsafe"

	"pmr/core"
)

func dispatch(caller core.Caller, call *C.core_call) error {
	handle := core.Handle(call.handle)
	switch kind := call.kind; {
	case kind == C.CORE_GREET:
		if makeRoomFor(int(call.count)); call.count > 0 { // else it is the loader's stand-in
			core.AddThread((*core.Thread)(unsafe.Pointer(call.thread)))
		}
		call.result = C.uintptr_t(core.SocketTable())
		return nil
	case kind == C.CORE_JOIN || kind == C.CORE_JOIN_HOST || kind == C.CORE_JOIN_PAIR:
		return join(caller, call)
	case kind == C.CORE_FORGET_GROUP:
		process.ForgetGroup(*(*int64)(call.data))
		return nil
	case kind == C.CORE_ANNOUNCE_ABORT:
		core.AnnounceAbort(int(call.peer), int(call.op), C.GoString((*C.char)(call.data)))
		return nil
	case kind == C.CORE_FINALIZE:
		return process.Finalize(caller)
	case kind == C.CORE_FINALIZE_CALLBACKS:
		return process.FinalizeBorrowers(caller)
	case kind == C.CORE_LEAVE:
		core.Exit(int(call.op))
		return nil
	case kind == C.CORE_TRAFFIC:
		copyTraffic(call)
		return nil
	case kind == C.CORE_WORLD_RANK:
		rank, size := process.Standing()
		call.peer, call.count = C.int(rank), C.size_t(size)
		return nil
	case kind == C.CORE_WATCH:
		copyViews(caller, call)
		return nil
	case kind == C.CORE_RANK_IN_WORLD:
		call.peer = C.int(core.RankInWorld(core.Handle(call.handle), int(call.peer)))
		return nil
	case kind == C.CORE_RELEASE_MEMORY:
		return process.ReleaseMemory(caller, convertRegion(call.region))
	case kind == C.CORE_EXCHANGE_CREATE:
		exchange, err := process.NewExchange(unsafe.Slice((*core.Handle)(call.data), call.count))
		return created(call, exchange, err)
	case kind == C.CORE_GRID:
		return callGrid(caller, call)
	case kind == C.CORE_COLLECTIVE:
		return callCollective(caller, call)
	case kind == C.CORE_MESSAGE:
		return callMessage(caller, call)
	case kind == C.CORE_HEAP:
		return callHeap(caller, call)
	case kind == C.CORE_ACCESS:
		return on(handle, caller, call, callAccess)
	case kind == C.CORE_RECOVERY:
		return on(handle, caller, call, callRecovery)
	case kind <= C.CORE_RESUME_COLLECTIVE:
		return on(handle, caller, call, callComm)
	case kind <= C.CORE_WINDOW_ALLOC:
		return on(handle, caller, call, callConnection)
	case kind <= C.CORE_WINDOW_FREE:
		return on(handle, caller, call, callWindow)
	}
	exchange, err := core.FindRepeatable(handle)
	if err != nil {
		return err
	}
	return callExchange(exchange, caller, call)
}

func on[T core.Object](handle core.Handle, caller core.Caller, call *C.core_call, do func(T, core.Caller, *C.core_call) error) error {
	object, err := core.Find[T](handle)
	if err != nil {
		return err
	}
	return do(object, caller, call)
}

func created(call *C.core_call, object interface{ Handle() core.Handle }, err error) error {
	if err == nil {
		call.result = C.uintptr_t(object.Handle())
	}
	return err
}

func join(caller core.Caller, call *C.core_call) (err error) {
	var made interface{ Handle() core.Handle }
	switch environ := convertEnvironment(call.environment); call.kind {
	case C.CORE_JOIN:
		made, err = process.Init(caller, environ)
	case C.CORE_JOIN_HOST:
		made, err = process.CommFromHost(caller, environ, newHost((*C.pmr_host_callbacks)(call.data)))
	default:
		made, err = connectPair(caller, environ, call.data)
	}
	*(*core.Entries)(unsafe.Pointer(call.direct)) = process.DirectEntries()
	call.count = C.size_t(flag(process.LoadedLibrary()))
	return created(call, made, err)
}
