package main

// #include <stdlib.h>
// #include "callbacks.h"
import "C"

import (
	"unsafe"

	"pmr/core"
)

// group is a program's pmr_pair_group.
type group struct {
	*host
	inter          bool
	tag            int
	probe, isolate C.uintptr_t
}

func connectPair(caller core.Caller, environ []string, data unsafe.Pointer) (*core.Connection, error) {
	request := (*C.pmr_pair_request)(data)
	return process.ConnectPair(caller, environ, core.PairRequest{
		Key: int64(request.key), Peer: int(request.peer), OwnIDs: request.own_ids != 0,
		SendID: int32(request.send_id), ReceiveID: int32(request.recv_id),
		Open: func() (core.Group, error) { return openGroup(request) },
	})
}

// scratch is a zeroed T in C memory, since a context in it may be any word.
func scratch[T any]() (value *T, free func()) {
	memory := C.CBytes(make([]byte, unsafe.Sizeof(*value)))
	return (*T)(memory), func() { C.free(memory) }
}

func openGroup(request *C.pmr_pair_request) (core.Group, error) {
	filled, free := scratch[C.pmr_pair_group]()
	defer free()
	if err := checkCallback("the request's open", C.group_open(request, filled)); err != nil {
		return nil, err
	}
	return &group{
		host: newHost(&filled.host), inter: filled.inter != 0, tag: int(filled.tag),
		probe: C.uintptr_t(uintptr(unsafe.Pointer(filled.probe))), isolate: C.uintptr_t(uintptr(unsafe.Pointer(filled.isolate))),
	}, nil
}

func (g *group) Inter() bool { return g.inter }

func (g *group) Tag() int { return g.tag }

func (g *group) Probe(tag int) (int, int, error) {
	var source C.int
	var bytes C.size_t
	status := C.group_probe(g.callbacks, g.probe, C.int(tag), &source, &bytes)
	return int(source), int(bytes), checkCallback("the group's probe", status)
}

func (g *group) Isolate(peer, tag int) (core.Host, error) {
	filled, free := scratch[C.pmr_host_callbacks]()
	defer free()
	if err := checkCallback("the group's isolate", C.group_isolate(g.callbacks, g.isolate, C.int(peer), C.int(tag), filled)); err != nil {
		return nil, err
	}
	return newHost(filled), nil
}
