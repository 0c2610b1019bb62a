package direct

import (
	"sync/atomic"

	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/traffic"
)

// AccessOp selects a one-sided call. The values are in the C front too.
type AccessOp uintptr

// The calls that the direct entry has.
const (
	Put AccessOp = iota
	Get
	Quiet
	Fence
	Update // an atomic
	PutSignal
	WaitUntil
	TestUntil
)

// Access is the C front's core_access. Each call sets only the fields that it has.
type Access struct {
	_            offheap.Marker
	Place, Local uintptr // addresses; Local is an atomic's or a comparison's value
	Bytes        uintptr // or OfArrays, if those two point to descriptors
	Rank         int32
	Type, How    int32   // How is an AtomicOp or a Comparison
	Expected     uintptr // the address of an atomic's value, or the place of a signal
	Result       uintptr // where the old or the seen value goes, or 0
	Signal       uint64
}

// OfArrays is no length.
const OfArrays = 1 << 62

// AccessCall is the direct entry for one-sided calls on mapped memory.
//
//go:nosplit
func AccessCall(t *Thread, handle Handle, op AccessOp, a *Access) Outcome {
	t.cross()
	h := (*Heap)(handle.find(HeapKind))
	if h == nil || !h.is(handle) || h.Polled || h.Comm.failed() {
		return t.leave(Declined)
	}
	switch op {
	case Put, Get, PutSignal:
		if traffic.Wanted() {
			return t.leave(h.counted(t.Sheet, op, a))
		}
		return t.leave(h.move(op, a))
	case Quiet, Fence:
		if atomic.LoadUint32(&h.Comm.Unsettled) != 0 {
			return t.leave(Declined)
		}
		if op == Quiet { // amd64 keeps stores in order by itself, but lets loads pass them
			t.drainStores()
		}
		if a != nil { // a barrier follows
			a.Result = uintptr(h.Comm.handle)
		}
		return t.leave(Done)
	case Update:
		if traffic.Wanted() {
			return t.leave(h.counted(t.Sheet, op, a))
		}
		return t.leave(h.update(a))
	case WaitUntil, TestUntil:
		return t.leave(h.await(t, op, a))
	}
	return t.leave(Declined)
}

// drainStores is a full fence. A locked instruction on a line of our own costs less than MFENCE.
//
//go:nosplit
func (t *Thread) drainStores() { atomic.AddUint32(&t.scratch, 0) }

//go:nosplit
func (h *Heap) move(op AccessOp, a *Access) Outcome {
	place, local, bytes := a.Place, a.Local, a.Bytes
	if bytes == OfArrays {
		var there, here Buffer
		if place == 0 || local == 0 || !describeArray(place, &there) || !describeArray(local, &here) ||
			there.Identity() != here.Identity() || there.Bytes != here.Bytes {
			return Declined
		}
		place, local, bytes = there.Address, here.Address, here.Bytes
	}
	to, from, signal := h.locate(a.Rank, place, bytes), local, uintptr(0)
	if to == 0 || local == 0 || bytes > longCopy {
		return Declined
	}
	switch op {
	case Get:
		to, from = from, to
	case PutSignal:
		if signal = h.locate(a.Rank, a.Expected, 8); signal == 0 || signal%8 != 0 {
			return Declined
		}
	}
	if bytes == 8 {
		*(*[8]byte)(offheap.At(to)) = *(*[8]byte)(offheap.At(from))
	} else {
		offheap.Copy(to, from, bytes)
	}
	switch word := (*uint64)(offheap.At(signal)); {
	case signal == 0:
	case AtomicOp(a.How) == Add:
		atomic.AddUint64(word, a.Signal)
	default:
		offheap.Publish64(word, a.Signal)
	}
	return Done
}

//go:nosplit
func (h *Heap) update(a *Access) Outcome {
	change := Atomic{Op: AtomicOp(a.How), Type: element.Type(a.Type)}
	width := change.Width()
	address := h.locate(a.Rank, a.Place, width)
	if width == 0 || uint32(a.Type) >= uint32(element.TypeCount) || address == 0 || address&(width-1) != 0 || !change.Read(a) {
		return Declined
	}
	if old := change.Apply(address); a.Result != 0 {
		StoreWord(a.Result, width, old)
	}
	return Done
}

// counted is move or update, and adds the access to the thread's sheet.
//
//go:nosplit
func (h *Heap) counted(sheet traffic.Sheet, op AccessOp, a *Access) Outcome {
	if sheet == 0 || op == Update && h.update(a) != Done || op != Update && h.move(op, a) != Done {
		return Declined
	}
	line, bytes := h.Share(uintptr(uint32(a.Rank))).Line, a.Bytes
	if op == Update {
		bytes = element.Type(a.Type).Size()
	} else if bytes == OfArrays {
		var here Buffer
		describeArray(a.Local, &here)
		bytes = here.Bytes
	}
	if op == Get || op == Update && AtomicOp(a.How) == Fetch {
		sheet.Gets(line).Add(bytes)
	} else {
		sheet.Puts(line).Add(bytes)
	}
	return Done
}

// Read takes the values of an operation that has a width, and reports whether they were all given.
//
//go:nosplit
func (a *Atomic) Read(from *Access) bool {
	if a.Op == Fetch {
		return true
	}
	if from.Local == 0 || a.Op == CompareSwap && from.Expected == 0 {
		return false
	}
	if a.Value = LoadWord(from.Local, a.Type.Size()); a.Op == CompareSwap {
		a.Expected = LoadWord(from.Expected, a.Type.Size())
	}
	return true
}

//go:nosplit
func (h *Heap) await(t *Thread, op AccessOp, a *Access) Outcome {
	c := Condition{Type: element.Type(a.Type), How: Comparison(a.How)}
	width := c.Width()
	address := h.locate(h.Comm.Rank, a.Place, width)
	if width == 0 || uint32(a.Type|a.How) > 0xff || address == 0 || address&(width-1) != 0 || a.Local == 0 {
		return Declined
	}
	value := LoadWord(a.Local, width)
	for polls := 0; ; polls++ {
		seen := Observe(address, width)
		switch {
		case c.Holds(seen, value):
			if t.Waiting.Stop(); a.Result != 0 {
				StoreWord(a.Result, width, seen)
			}
			return Done
		case h.Attended:
			return Declined
		case op == TestUntil && !h.Comm.Crowded:
			return notYet()
		case op == TestUntil || !t.linger(&h.Comm.Ownership, polls):
			return Declined
		}
	}
}
