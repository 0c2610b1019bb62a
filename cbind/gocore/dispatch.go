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

func callComm(comm *core.Comm, caller core.Caller, call *C.core_call) error {
	switch call.kind {
	case C.CORE_ABORT:
		comm.Abort(int(call.op), C.GoString((*C.char)(call.data)))
	case C.CORE_END_JOB:
		comm.EndJob()
	case C.CORE_COMM_RANK:
		call.result = C.uintptr_t(comm.Rank())
	case C.CORE_COMM_SIZE:
		call.result = C.uintptr_t(comm.Size())
	case C.CORE_COMM_SET_TIMEOUT:
		return comm.SetTimeout(float64(call.real))
	case C.CORE_COMM_GET_TIMEOUT:
		call.real = C.double(comm.Timeout())
	case C.CORE_COMM_FREE:
		return comm.Free(caller)
	case C.CORE_CONNECT:
		connection, err := comm.Connect(caller, int(call.peer), int32(call.send_id), int32(call.recv_id))
		return created(call, connection, err)
	case C.CORE_SPLIT:
		part, err := comm.Split(caller, int(call.color), int(call.key))
		if part == nil {
			return err
		}
		return created(call, part, err)
	case C.CORE_SPLIT_HOST:
		host, err := comm.SplitHost(caller)
		return created(call, host, err)
	case C.CORE_SUBSET:
		part, err := comm.Subset(int(call.peer), int(call.key), int(call.count))
		return created(call, part, err)
	case C.CORE_SHARED_ALLOC:
		block, err := comm.SharedAlloc(caller, uint64(call.count))
		*call.region = C.core_region{address: C.uintptr_t(block.Address), bytes: C.size_t(block.Bytes), fd: C.int(block.FD)}
		return err
	case C.CORE_EXACT_SUM:
		var array core.Array
		if err := convertArray(call.in, &array); err != nil {
			return err
		}
		sum, err := comm.ExactSum(caller, &array)
		call.real = C.double(sum)
		return err
	case C.CORE_RESUME_COLLECTIVE:
		return comm.ResumeCollective(caller)
	}
	return nil
}

func callConnection(connection *core.Connection, caller core.Caller, call *C.core_call) error {
	direction := core.Direction(call.receives != 0)
	switch call.kind {
	case C.CORE_CONNECTION_PROVIDER:
		call.result = C.uintptr_t(lastingString(connection.Provider()))
	case C.CORE_CONNECTION_FREE:
		return connection.Free(caller)
	case C.CORE_WINDOW_CREATE:
		var array core.Array
		if err := convertArray(call.in, &array); err != nil {
			return err
		}
		var region *core.Region
		if call.region != nil {
			region = new(convertRegion(call.region))
		}
		window, err := connection.NewWindow(caller, direction, &array, region)
		return created(call, window, err)
	case C.CORE_WINDOW_ALLOC:
		elementType, err := convertCode[core.Type](call.element_type, "pmr_type")
		if err != nil {
			return err
		}
		window, err := connection.NewBufferedWindow(caller, direction, uint64(call.count), elementType)
		return created(call, window, err)
	}
	return nil
}

func callWindow(window *core.Window, caller core.Caller, call *C.core_call) error {
	switch call.kind {
	case C.CORE_WINDOW_BUFFER:
		address, bytes := window.Buffer()
		call.result, call.count = C.uintptr_t(address), C.size_t(bytes)
		return nil
	case C.CORE_WINDOW_RECEIVED:
		bytes, err := window.Received(caller)
		call.count = C.size_t(bytes)
		return err
	case C.CORE_WINDOW_FREE:
		return window.Free(caller)
	}
	switch call.op {
	case C.CORE_INIT:
		return window.Init(caller)
	case C.CORE_POST:
		return window.Post(caller)
	case C.CORE_POST_BYTES:
		return window.PostBytes(caller, uintptr(call.count))
	case C.CORE_TEST:
		done, err := window.Test(caller)
		call.result = flag(done)
		return err
	}
	return window.Wait(caller)
}

func callExchange(exchange core.Repeatable, caller core.Caller, call *C.core_call) error {
	switch {
	case call.kind == C.CORE_EXCHANGE_FREE:
		return exchange.Free(caller)
	case call.op == C.CORE_TEST:
		done, err := exchange.Test(caller)
		call.result = flag(done)
		return err
	case call.op == C.CORE_POST || call.op == C.CORE_RUN:
		if err := exchange.Start(caller); err != nil || call.op == C.CORE_POST {
			return err
		}
	}
	return exchange.Wait(caller)
}
