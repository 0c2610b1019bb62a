package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// longCopy is more than a direct call may copy for its own rank, since others wait for it to end.
const longCopy = ring.BulkBytes

// descriptors is the C front's core_arrays.
type descriptors struct {
	_            offheap.Marker
	first, count uintptr
}

const bigEndian = 2 // as a pmr_byte_order; there is no direct entry on such a machine

// HaloCall is the direct entry for a halo: Post, Test, Wait or Run. A start is on the descriptors
// at an address, or on the halo's own if that is 0.
//
//go:nosplit
func HaloCall(t *Thread, handle Handle, op Op, arrays uintptr) Outcome {
	t.cross()
	h := (*Halo)(handle.find(HaloKind))
	if h == nil {
		return t.leave(Declined)
	}
	e, starts := h.Exchange, op == Post || op == Run
	if e == nil || e.bars(t)|h.differs(handle) != 0 {
		return t.leave(Declined)
	}
	swift := op == Run && e.swift(t)
	if !swift && !e.ready(t, starts) {
		return t.leave(Declined)
	}
	if starts {
		if !h.prepare((*descriptors)(offheap.At(arrays))) {
			return t.leave(Declined)
		}
		if h.Pending = true; swift {
			swift = e.sendSwiftly(t)
		} else {
			e.startFrom(t, e.First)
		}
		start := h.Copying.Start()
		h.Local.Run()
		if h.Copying.Stop(start); op == Post {
			return t.leave(Done)
		}
	}
	var outcome Outcome
	if swift {
		outcome = h.receiveSwiftly(t)
	} else {
		outcome = e.finish(t, op)
	}
	if outcome == Done {
		h.Pending = false
	}
	return t.leave(outcome)
}

// receiveSwiftly counts on the program to compute between two runs. The longer sends are anticipated
// meanwhile, which leaves the way between the cores free for what arrives now.
//
//go:nosplit
func (h *Halo) receiveSwiftly(t *Thread) Outcome {
	e := h.Exchange
	for at := e.Receives; at != e.End; at += memberBytes {
		w := member(at).Window
		w.Link.Ring.Glimpse(w.Bytes)
	}
	outcome := e.receiveSwiftly(t, ring.WatchedBytes)
	e.anticipate(ring.WatchedBytes+1, fragmentBytes)
	return outcome
}

// prepare readies a start, or reports that the ordinary entry must.
//
//go:nosplit
func (h *Halo) prepare(others *descriptors) bool {
	if h.Pending || h.Local.Bytes > longCopy || Detour(atomic.LoadUint32(&h.Grid.detours))&Failed != 0 {
		return false
	}
	if others == nil && !h.Displaced {
		return true
	}
	if others != nil && others.count != h.ArrayCount {
		return false
	}
	moves := false
	for i := range h.ArrayCount {
		if others != nil && !others.at(i).fits(h.Form(i)) {
			return false
		}
		moves = moves || h.wanted(others, i) != *h.Origin(i)
	}
	if moves && !h.Lends {
		for i := range h.ArrayCount {
			*h.Origin(i) = h.wanted(others, i)
		}
		h.Follow()
	}
	return !moves || !h.Lends
}

//go:nosplit
func (h *Halo) wanted(others *descriptors, array uintptr) uintptr {
	if others == nil {
		return h.Form(array).Home
	}
	return others.at(array).data
}

//go:nosplit
func (a *descriptors) at(i uintptr) *descriptor {
	return (*descriptor)(offheap.At(a.first + i*unsafe.Sizeof(descriptor{})))
}

// fits accepts only what plainly has the form.
//
//go:nosplit
func (a *descriptor) fits(f *Form) bool {
	size := a.elementBytes
	if size == 0 {
		size = f.Element.Size()
	}
	if a.size < unsafe.Sizeof(*a) || a.data == 0 || a.element != uint32(f.Element) || size != f.ElementBytes ||
		a.elementID != f.ElementID && f.Element == element.Bytes || a.byteOrder > bigEndian || (a.byteOrder == bigEndian) != f.Swapped ||
		a.dimensions != f.Dimensions || a.shape == 0 || a.strides == 0 && !f.Dense {
		return false
	}
	for i := range a.dimensions {
		want := (*Extent)(offheap.At(f.Extents + i*unsafe.Sizeof(Extent{})))
		if int64At(a.shape, i) != want.Count || a.strides != 0 && want.Count > 1 && int64At(a.strides, i) != want.Stride {
			return false
		}
	}
	return true
}

//go:nosplit
func int64At(list, i uintptr) int64 { return *(*int64)(offheap.At(list + i*8)) }
