package main

// #include "callbacks.h"
// #include "collective.h"
import "C"

import (
	"unsafe"

	"pmr/core"
)

func callCollective(caller core.Caller, call *C.core_call) error {
	comm, err := core.Find[*core.Comm](core.Handle(call.handle))
	if err != nil {
		return err
	}
	flat := (*core.FlatCall)(call.data)
	q := core.Collective{Kind: core.CollectiveKind(call.op), Root: int(flat.Root), InCounts: flat.InCounts, OutCounts: flat.OutCounts}
	if q.Op, err = convertCode[core.Op](C.int(flat.Op), "pmr_op"); err != nil {
		return err
	}

	var in, out core.Array
	var shapes [4]int64
	if flat.OfArrays == 0 {
		elementType, err := convertCode[core.Type](C.int(flat.Type), "pmr_type")
		if err != nil {
			return err
		}
		in, out = comm.FlatArrays(q.Kind, flat, elementType, &shapes)
	}
	if flat.OfArrays == 0 || call.in != nil {
		q.In = &in
	}
	if flat.OfArrays == 0 || call.out != nil {
		q.Out = &out
	}
	if err := convertIfGiven(call.in, &in); err != nil {
		return err
	}
	if err := convertIfGiven(call.out, &out); err != nil {
		return err
	}

	if call.op == C.CORE_DO_PERSISTENT {
		exchange, err := comm.NewPersistent(caller, q.In, q.Out, q.Op)
		return created(call, exchange, err)
	}
	var reducer core.Reducer
	if call.function != nil {
		reducer = core.Reducer{Call: callReducer, Function: uintptr(unsafe.Pointer(call.function)), Context: uintptr(call.context)}
	}
	return comm.Perform(caller, q, reducer)
}

func callReducer(r core.Reducer, in, inout []byte, count uintptr) error {
	status := C.call_reducer(C.uintptr_t(r.Function), unsafe.Pointer(&in[0]), unsafe.Pointer(&inout[0]), C.size_t(count), C.uintptr_t(r.Context))
	return checkCallback("the reduction function", status)
}

func convertIfGiven(from *C.pmr_array, to *core.Array) error {
	if from == nil {
		return nil
	}
	return convertArray(from, to)
}
