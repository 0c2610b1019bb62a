package core

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/heap"
	"pmr/core/internal/offheap"
	"pmr/core/internal/rma"
)

// originOfNothing gives places to a rank that exposes no memory. It is aligned, and never mapped.
const originOfNothing = 1 << 60

func (c *Comm) heapCouncil(caller Caller) council { return council{c, caller, collective.Heap} }

// checkSize takes the greatest size as a binding's way to join a call whose arguments it has refused.
func checkSize(what string, bytes uint64) error {
	switch {
	case bytes == math.MaxUint64:
		return fault.New(fault.Argument, "an argument for %s was wrong, or its size was -1", what)
	case bytes > heap.MaxBytes:
		return fault.New(fault.Argument, "%s of %d bytes is past the address space; is the size negative?", what, bytes)
	}
	return nil
}

func inBytes(bytes uint64) string { return fmt.Sprintf("%d bytes", bytes) }

// convene begins a collective call on a heap. It returns nil on all ranks or on none: once all have
// completed their accesses, have the same terms, and have no complaint.
func (h *Heap) convene(caller Caller, complaint error, terms ...string) error {
	failure := h.settle(caller, (*rma.Agent).Quiet)
	if fault.Of(failure) == fault.Handle {
		return failure
	}
	if failure != nil {
		complaint = failure
	}
	return h.comm.heapCouncil(caller).open(complaint, terms...)
}

// open hears a rank's complaint first, since its terms then mean nothing.
func (k council) open(complaint error, terms ...string) error {
	if err := k.judge(k.trouble(complaint)); err != nil {
		return err
	}
	return k.agree("call", terms)
}

// NewHeap makes a symmetric heap. complaint, unless nil, is what the C ABI found wrong on this rank.
func (c *Comm) NewHeap(caller Caller, bytes uint64, complaint error) (*Heap, error) {
	ranks := c.heapCouncil(caller)
	complaint = cmp.Or(complaint, checkSize("a heap", bytes))
	allocator := heap.New(c.session.HeapAllocator, uint64(roundUp(uintptr(min(bytes, heap.MaxBytes)), heap.MinAlignment)))
	if err := ranks.open(complaint, "a heap of "+inBytes(bytes), "PMR_HEAP_ALLOCATOR="+allocator.Name()); err != nil {
		return nil, err
	}
	h := &Heap{comm: c, file: control.NoFile, blocks: &blocks{Allocator: allocator, live: map[uint64]block{}}}
	h.own.Bytes = roundUp(uintptr(bytes), heap.MinAlignment)
	return h.build(ranks, h.mapHeaps)
}

// NewRegion exposes memory, which lies in a block from pmr_alloc unless that is nil.
func (c *Comm) NewRegion(caller Caller, address uintptr, bytes uint64, block *Region, complaint error) (*Heap, error) {
	ranks := c.heapCouncil(caller)
	if complaint = cmp.Or(complaint, checkSize("a region", bytes)); complaint == nil {
		complaint = checkExposable(address, bytes)
	}
	if err := ranks.open(complaint, "a region"); err != nil {
		return nil, err
	}
	h := &Heap{comm: c, file: control.NoFile, own: Region{Address: address, Bytes: uintptr(bytes)}}
	if bytes == 0 {
		h.own.Address = originOfNothing
	}
	if block != nil && !block.Holds(h.own.Address, h.own.Address+h.own.Bytes) {
		block = nil
	}
	return h.build(ranks, func(ranks council) error { return h.mapRegions(ranks, block) })
}

func checkExposable(address uintptr, bytes uint64) error {
	switch {
	case bytes == 0:
		return nil
	case address == 0:
		return fault.New(fault.Argument, "the region's memory is NULL, but should hold %d bytes", bytes)
	}
	if writable, err := offheap.Writable(address, uintptr(bytes)); err != nil || writable {
		return err
	}
	return fault.New(fault.Argument, "the region's %d bytes are not all writable memory; check the size, or expose a copy", bytes)
}

// build takes the steps that heaps and regions share. mapAll fails on all ranks or on none.
func (h *Heap) build(ranks council, mapAll func(council) error) (*Heap, error) {
	c := h.comm
	c.offspring++
	h.id = mix(c.context, c.offspring)
	err := ranks.judge(ranks.trouble(h.allocateTables()))
	if err == nil {
		err = mapAll(ranks)
	}
	if err == nil {
		err = ranks.judge(ranks.trouble(h.open(ranks.caller)))
	}
	if err == nil {
		return h, nil
	}
	if h.refuseBlocks(); h.handle != 0 {
		_ = h.Free(ranks.caller) // the first error says more
	} else {
		h.dismantle(ranks.caller)
		c.session.retired.sweep(ranks.caller, h.mappings...)
	}
	return nil, err
}

func (h *Heap) allocateTables() error {
	record, err := heapPool.Get()
	if err != nil {
		return err
	}
	h.record = (*direct.Heap)(offheap.At(record))
	shares, err := offheap.Private(uintptr(h.comm.size) * unsafe.Sizeof(direct.Share{}))
	if err == nil {
		h.mappings = append(h.mappings, shares)
		h.record.Comm, h.record.Shares, h.record.Ranks = h.comm.state, shares.Address, uintptr(h.comm.size)
	}
	return err
}

// open has the heap served if some rank has not mapped it, and gives it its handle.
func (h *Heap) open(caller Caller) (err error) {
	c := h.comm
	h.openAccounts()
	h.record.Origin, h.record.Attended = h.own.Address, h.served
	h.record.Polled = c.borrowed != nil && !c.borrowed.Permits(0)
	if h.served {
		if h.agent, err = c.takeAgent(); err == nil {
			err = h.agent.Expose(caller, rma.Space{ID: h.id, Address: h.own.Address, Bytes: h.own.Bytes})
		}
		if err != nil {
			return err
		}
	}
	c.connectMu.Lock()
	defer c.connectMu.Unlock()
	if c.freed.Load() {
		return errFreed(c)
	}
	if err := h.register(direct.HeapKind, &h.record.Record, h); err != nil {
		return err
	}
	c.session.heaps.add(h)
	c.bury(c.deadRanks()...)
	return nil
}

// regionCard is what a rank tells the others of its part of a region.
type regionCard struct {
	address, bytes uintptr
	blockBytes     uintptr // of the block from pmr_alloc that holds it, or 0
	blockOffset    uintptr
}

func (h *Heap) swapRegionCards(ranks council, mine regionCard) ([]regionCard, error) {
	const words = int64(unsafe.Sizeof(mine) / 8)
	c := h.comm
	cards := make([]regionCard, c.size+1)
	memory, err := offheap.Private(uintptr(len(cards)) * unsafe.Sizeof(mine))
	if err = ranks.judge(ranks.trouble(err)); err != nil {
		memory.Unmap()
		return nil, err
	}
	defer memory.Unmap()
	table := unsafe.Slice((*regionCard)(offheap.At(memory.Address)), len(cards))
	table[c.size] = mine
	in := Array{Address: uintptr(unsafe.Pointer(&table[c.size])), Element: element.Uint64, Shape: []int64{words}}
	out := Array{Address: memory.Address, Element: element.Uint64, Shape: []int64{words * int64(c.size)}}
	err = c.allgatherFor(ranks.caller, ranks.kind, &in, &out)
	copy(cards, table)
	return cards[:c.size], err
}

func roundUp(n, step uintptr) uintptr { return (n + step - 1) / step * step }
