package core

import (
	"sync"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/rma"
)

// access is a put, a get or an accumulate that has been checked.
type access struct {
	heap   *Heap
	caller Caller
	share  *direct.Share
	place  rma.Place
	local  layout.Layout
	cursor layout.Cursor
	copier layout.Copier
}

var accesses = sync.Pool{New: func() any { return new(access) }}

// begin is enter for a call that reaches memory.
func (h *Heap) begin(caller Caller) error {
	if err := h.enter(); err != nil {
		return err
	}
	if err := h.comm.revoked(); err != nil {
		h.leave()
		return err
	}
	if h.record.Polled && h.agent != nil {
		h.agent.Progress(caller)
	}
	return nil
}

// reach returns a rank's share if that holds the places from low up to high, and is still open.
func (h *Heap) reach(what string, rank int, low, high uintptr) (*direct.Share, error) {
	if err := h.checkRank(rank); err != nil {
		return nil, err
	}
	share, offset := h.share(rank), low-h.record.Origin
	switch {
	case low == 0:
		return nil, h.comm.fail(fault.Argument, "the place of %s is NULL; give an address in this rank's %v", what, h)
	case !share.Holds(offset, high-low) && offset <= share.Bytes:
		return nil, h.comm.fail(fault.Argument, "%s reaches from offset %d to %d, outside the %v, which has %d bytes on rank %d",
			what, offset, offset+high-low, h, share.Bytes, rank)
	case !share.Holds(offset, high-low):
		return nil, h.comm.fail(fault.Argument, "the place of %s is at offset %d, outside the %v, which has %d bytes on rank %d; "+
			"give an address in this rank's %v", what, int64(offset), h, share.Bytes, rank, h)
	case share.Door != nil && share.Door.Closed():
		return nil, h.turnedAway(what, rank)
	}
	return share, nil
}

// turnedAway is the error of an access to a rank whose door is closed.
func (h *Heap) turnedAway(what string, rank int) error {
	c := h.comm
	switch h.share(rank).Door.Closure() {
	case direct.Dead:
		return c.blame(c.fail(fault.PeerFailed, "%s to rank %d cannot complete, because that rank %s", what, rank, c.causeOfDeath(rank)), rank)
	case direct.WithdrawnRevoked:
		if err := c.awaitRevocation(); err != nil {
			return err
		}
	}
	return c.blame(c.fail(fault.PeerFailed, "%s cannot reach rank %d, because that rank has ended or closed the %v; "+
		"have all ranks pass a barrier of the %v first", what, rank, h, h), rank)
}

// perform checks an access and, unless it is to the null rank, has do make it.
func (h *Heap) perform(caller Caller, what string, place, local *Array, rank int, do func(*access) error) error {
	if err := h.begin(caller); err != nil {
		return err
	}
	defer h.leave()
	a := accesses.Get().(*access)
	defer accesses.Put(a)
	a.heap, a.caller = h, caller
	defer func() { a.heap = nil }()
	if err := a.describe(what, place, local); err != nil {
		return h.comm.wrap(err)
	}
	if rank == NullRank {
		return nil
	}
	low, high := a.place.Extent()
	if a.local.Bytes == 0 { // any place will do
		low, high, a.place.Address = h.record.Origin, h.record.Origin, h.record.Origin
	}
	var err error
	if a.share, err = h.reach(what, rank, low, high); err != nil {
		return err
	}
	if h.borrows(a.share, rank) {
		visits := h.visit(rank)
		if visits == nil {
			return h.turnedAway(what, rank)
		}
		defer visits.Add(-1)
	}
	a.place.Spot = rma.Spot{Space: h.id, Rank: rank, Offset: a.place.Address - h.record.Origin}
	a.place.Address = a.place.Offset + a.share.Mapped
	if err = do(a); err == nil {
		h.account(rank).AddAccess(a.local.Bytes, what == aGet)
	}
	return err
}

const aGet = "a get"

func (a *access) describe(what string, place, local *Array) error {
	if err := a.local.Set(local); err != nil {
		return err
	}
	if place.Address == 0 && a.local.Bytes > 0 {
		return fault.New(fault.Argument, "the place of %s is NULL; give an address in this rank's %v", what, a.heap)
	}
	if err := a.place.Set(place); err != nil {
		return err
	}
	switch there, here := &a.place.Layout, &a.local; {
	case !there.Identity().Matches(here.Identity()):
		return fault.New(fault.Type, "%s has %v at its place, but %v here; convert one", what, there.Identity(), here.Identity())
	case there.Bytes != here.Bytes:
		return fault.New(fault.Argument, "%s has %d elements at its place, but %d here", what, there.Bytes/there.ElementBytes, here.Bytes/here.ElementBytes)
	case what == aGet:
		return here.CheckWritable()
	}
	return a.place.CheckWritable()
}

// Put copies data to a rank's place. With keep, data may be read until Quiet.
func (h *Heap) Put(caller Caller, place, data *Array, rank int, keep bool) error {
	return h.perform(caller, "a put", place, data, rank, func(a *access) error {
		if done, err := a.copyHere("a put", true); done {
			return err
		}
		return h.comm.explainAccess(h.agent.Put(caller, &a.place, &a.local, keep))
	})
}

// Get copies a rank's place to a buffer. With keep, the buffer may be written until Quiet.
func (h *Heap) Get(caller Caller, buffer, place *Array, rank int, keep bool) error {
	return h.perform(caller, aGet, place, buffer, rank, func(a *access) error {
		if done, err := a.copyHere(aGet, false); done {
			return err
		}
		return h.comm.explainAccess(h.agent.Get(caller, &a.local, &a.place, keep))
	})
}

// copyHere makes the copy with this process's processor, or reports that it takes the agent.
func (a *access) copyHere(what string, puts bool) (done bool, err error) {
	switch {
	case a.local.Bytes == 0:
		return true, nil
	case a.share.Mapped == 0:
		return a.copyAcross(what, puts)
	case puts:
		err = a.copier.Copy(&a.place.Layout, &a.local)
	default:
		err = a.copier.Copy(&a.local, &a.place.Layout)
	}
	if err != nil {
		return true, a.heap.comm.wrap(err)
	}
	return true, nil
}

// PutSignal is Put, and then an update of a 64-bit word that the rank sees after the data.
func (h *Heap) PutSignal(caller Caller, place, data *Array, signal uintptr, value uint64, op AtomicOp, rank int) error {
	const what = "a put with a signal"
	change := direct.Atomic{Op: op, Type: element.Uint64, Value: value}
	return h.perform(caller, what, place, data, rank, func(a *access) error {
		if _, err := h.reachWord("a signal", rank, signal, 8); err != nil {
			return err
		}
		done, err := a.copyHere(what, true)
		if !done {
			return h.comm.explainAccess(h.agent.PutSignal(caller, &a.place, &a.local, signal-h.record.Origin, change))
		}
		if err == nil {
			_, err = h.update(caller, "a signal", signal, change, rank, false)
		}
		return err
	})
}

// Accumulate combines data into a rank's place, each element atomically.
func (h *Heap) Accumulate(caller Caller, place, data *Array, op Op, rank int) error {
	return h.perform(caller, "an accumulate", place, data, rank, func(a *access) error {
		if a.place.Element != a.local.Element {
			return h.comm.fail(fault.Type, "an accumulate has %v at its place, but %v here; convert one", a.place.Element, a.local.Element)
		}
		a.cursor.Layout = a.place.Layout
		if a.cursor.Address = a.share.Home + a.place.Offset; a.local.Bytes == 0 {
			a.cursor.Address = 0
		}
		if err := rma.CheckCombine(&a.cursor.Layout, op); err != nil {
			return h.comm.wrap(err)
		}
		switch {
		case a.local.Bytes == 0:
			return nil
		case a.share.Mapped == 0:
			return h.comm.explainAccess(h.agent.Accumulate(caller, &a.place, &a.local, op))
		}
		return a.combine(op)
	})
}

func (a *access) combine(op Op) error {
	data := &a.local
	if !data.Plain() || a.place.Touches(data.Extent()) {
		packed, memory, err := a.copier.Snapshot(data)
		if err != nil {
			return a.heap.comm.wrap(err)
		}
		defer memory.Unmap()
		data = packed
	}
	a.cursor.Layout = a.place.Layout
	a.cursor.Rewind()
	rma.Combine(&a.cursor, data.Address, data.Bytes, op)
	return nil
}
