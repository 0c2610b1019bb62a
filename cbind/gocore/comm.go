package main

// #include "core.h"
import "C"

import "pmr/core"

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
