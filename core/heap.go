package core

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/rma"
	"pmr/core/internal/transfer"
)

var heapPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Heap{})}

// Heap is a symmetric heap or, without blocks, a region.
type Heap struct {
	named
	comm   *Comm
	id     uint64 // the same on every rank
	record *direct.Heap
	served bool       // some ranks' accesses arrive as requests
	agent  *rma.Agent // nil if none do
	own    Region     // this rank's share

	mappings  []offheap.Mapping // all that is unmapped with it
	file      int               // a heap's memfd, which is mapped at fileStart
	fileStart uintptr
	blocks    *blocks // nil in a region
	doors     doors
	accounts  heapAccounts
	locks     locks
	losses    atomic.Int32 // the ranks that are buried

	// Every call through the ordinary entry holds users for reading. Freeing sets closing to end their waits.
	users   sync.RWMutex
	closing atomic.Bool

	copyRefused atomic.Bool // by the kernel, between this process and another
}

func (*Heap) noun() string { return "heap or region" }

func (h *Heap) String() string {
	if h.blocks == nil {
		return "region"
	}
	return "heap"
}

func (h *Heap) communicator() *Comm { return h.comm }

func (h *Heap) pendingIn(_ Caller, memory Region) bool {
	return memory.Meets(h.own.Address, h.own.Address+h.own.Bytes)
}

func (*Heap) forget(Caller, Region) {}

// enter begins a call, which leave ends.
func (h *Heap) enter() error {
	if h.users.RLock(); h.closing.Load() {
		h.users.RUnlock()
		return errFreed(h)
	}
	return nil
}

func (h *Heap) leave() { h.users.RUnlock() }

func (h *Heap) share(rank int) *direct.Share { return h.record.Share(uintptr(rank)) }

func (h *Heap) checkRank(rank int) error {
	if rank < 0 || rank >= h.comm.size {
		return h.comm.fail(fault.Argument, "rank %d is not among the %d ranks of the %v%s", rank, h.comm.size, h, fault.IfAlone(h.comm.size))
	}
	return nil
}

// Size returns the bytes that a rank exposes.
func (h *Heap) Size(rank int) (uintptr, error) {
	if err := h.enter(); err != nil {
		return 0, err
	}
	defer h.leave()
	if rank == NullRank {
		return 0, nil
	}
	if err := h.checkRank(rank); err != nil {
		return 0, err
	}
	return h.share(rank).Bytes, nil
}

// Provider names what reaches a rank.
func (h *Heap) Provider(rank int) (string, error) {
	if rank == NullRank {
		return "null", nil
	}
	if err := h.enter(); err != nil {
		return "", err
	}
	defer h.leave()
	if err := h.checkRank(rank); err != nil {
		return "", err
	}
	return h.comm.providerTo(rank), nil
}

// Place returns that of an offset.
func (h *Heap) Place(offset uintptr) (uintptr, error) {
	if err := h.enter(); err != nil {
		return 0, err
	}
	defer h.leave()
	for rank := range h.comm.size {
		if h.share(rank).Holds(offset, 0) {
			return h.record.Origin + offset, nil
		}
	}
	return 0, h.comm.fail(fault.Argument, "the offset %d lies outside the %v on every rank", int64(offset), h)
}

// Pointer returns where a rank's place is mapped, or 0.
func (h *Heap) Pointer(place uintptr, rank int) (uintptr, error) {
	if err := h.enter(); err != nil {
		return 0, err
	}
	defer h.leave()
	if rank == NullRank {
		return 0, nil
	}
	if err := h.comm.revoked(); err != nil && rank != h.comm.rank {
		return 0, err
	}
	share, err := h.reach("a pointer", rank, place, place)
	if err != nil || share.Mapped == 0 || share.Bytes == 0 {
		return 0, err
	}
	return share.Mapped + place - h.record.Origin, nil
}

// File returns the descriptor and the offset at which a rank's heap can be mapped, or control.NoFile.
func (h *Heap) File(rank int) (fd int, offset uintptr, err error) {
	if err := h.enter(); err != nil {
		return control.NoFile, 0, err
	}
	defer h.leave()
	if err := h.checkRank(rank); err != nil || h.blocks == nil || h.share(rank).Mapped == 0 {
		return control.NoFile, 0, err
	}
	return h.file, h.share(rank).Mapped - h.fileStart, nil
}

// Barrier completes this rank's accesses, and then waits for the other ranks. Those would wait for
// ever if a failed access kept this one away.
func (h *Heap) Barrier(caller Caller) error {
	failure := h.Quiet(caller)
	switch {
	case fault.Of(failure) == fault.Handle:
		return failure
	case cutShort(failure):
		return h.comm.heapCouncil(caller).walkOut(failure)
	}
	return cmp.Or(failure, h.comm.Barrier(caller))
}

// Close is Free, once all ranks have come to it.
func (h *Heap) Close(caller Caller) error {
	err := h.convene(caller, nil, fmt.Sprintf("the closing of %s", h.title()))
	if err == nil {
		h.doors.deserted.Store(true)
	}
	return cmp.Or(err, h.Free(caller))
}

// title tells the heaps of a communicator apart, alike on all ranks.
func (h *Heap) title() string { return fmt.Sprintf("%v %04x", h, uint16(h.id)) }

// Free returns once no rank or thread can touch the memory. It is not collective.
func (h *Heap) Free(caller Caller) error {
	mappings, err := h.end(caller)
	h.comm.session.retired.sweep(caller, mappings...)
	return err
}

// end is Free, but leaves the unmapping to its caller.
func (h *Heap) end(caller Caller) ([]offheap.Mapping, error) {
	if !h.unregister() {
		return nil, errFreed(h)
	}
	h.closing.Store(true)
	h.comm.session.endpoint.Host.Bell.Ring()
	h.users.Lock()
	defer h.users.Unlock()
	transfer.AwaitDirectCalls(caller)
	h.dismantle(caller)
	return h.mappings, nil
}

// dismantle also undoes a creation that got only part of the way.
func (h *Heap) dismantle(caller Caller) {
	if h.record == nil {
		return
	}
	if h.agent != nil {
		h.agent.Withdraw(caller, h.id)
	}
	if h.doors.start != 0 {
		h.closeDoor(caller)
	}
	h.comm.session.heaps.remove(h)
	h.vacate(caller)
	_ = unix.Close(h.file)
	heapPool.Put(uintptr(unsafe.Pointer(h.record)))
	h.record = nil
}

// vacate ends the accesses to other heaps and regions whose buffers lie in this heap.
func (h *Heap) vacate(caller Caller) {
	if h.blocks == nil {
		return
	}
	others := all(func(c *Comm) bool { return c != h.comm && c.session == h.comm.session })
	for _, c := range append(others, h.comm) {
		if agent := c.access.current.Load(); agent != nil && agent != h.agent {
			agent.Vacate(caller, rma.Space{ID: h.id, Address: h.own.Address, Bytes: h.own.Bytes})
		}
	}
}
