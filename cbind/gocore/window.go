package main

// #include "core.h"
import "C"

import "pmr/core"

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
