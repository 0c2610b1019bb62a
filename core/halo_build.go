package core

import (
	"slices"
	"unsafe"

	"pmr/core/internal/cart"
	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
)

// A halo knows all that its rings will carry, and uses no more of them than holds so many exchanges.
// A sender then still reads its credits only now and then.
const (
	exchangesInRing = 8
	leastRingBytes  = 8 << 10
)

// build gives a halo that has its connections the rest.
func (h *Halo) build(caller Caller, block *cart.Block, outlines map[int][]cart.Outline) error {
	plan, err := block.Plan(outlines)
	if err != nil {
		return err
	}
	record, err := haloPool.Get()
	if err != nil {
		return err
	}
	h.state = (*direct.Halo)(offheap.At(record))
	if h.tables, err = offheap.Private(h.footprint(plan)); err != nil {
		return err
	}
	room := arena(h.tables.Address)
	h.setForms(&room)
	h.state.Local = plan.Local.Shifter(room.take(plan.Local.Footprint()), h.state.Origins)
	for i, message := range slices.Concat(plan.Sends, plan.Receives) {
		if err := h.addWindow(caller, i >= len(plan.Sends), message, room.take(message.Boxes.Footprint())); err != nil {
			return err
		}
	}
	h.confineRings(caller)
	if h.exchange, err = newExchange(nil, h.windows); err != nil {
		return err
	}
	h.state.Exchange, h.state.Grid, h.state.Lends = h.exchange.state, &h.comm.state.Ownership, len(h.loans) > 0
	return h.register(direct.HaloKind, &h.state.Record, h)
}

// arena hands out adjoining pieces of memory.
type arena uintptr

func (a *arena) take(bytes uintptr) uintptr {
	*a += arena(bytes)
	return uintptr(*a) - bytes
}

const (
	formBytes   = unsafe.Sizeof(direct.Form{})
	extentBytes = unsafe.Sizeof(direct.Extent{})
	originBytes = unsafe.Sizeof(uintptr(0))
)

func (h *Halo) footprint(plan *cart.Plan) uintptr {
	bytes := plan.Local.Footprint()
	for _, f := range h.home {
		bytes += originBytes + formBytes + uintptr(len(f.Shape))*extentBytes
	}
	for _, message := range slices.Concat(plan.Sends, plan.Receives) {
		bytes += message.Boxes.Footprint()
	}
	return bytes
}

func (h *Halo) setForms(room *arena) {
	s, count := h.state, uintptr(len(h.home))
	s.ArrayCount, s.Origins, s.Forms = count, room.take(count*originBytes), room.take(count*formBytes)
	for i, f := range h.home {
		*s.Origin(uintptr(i)) = f.Address
		form := s.Form(uintptr(i))
		form.Home, form.Dimensions, form.Dense = f.Address, uintptr(len(f.Shape)), f.dense
		form.Element, form.ElementBytes, form.ElementID, form.Swapped = f.Element, f.ElementBytes, f.ElementID, f.Swapped
		form.Extents = room.take(form.Dimensions * extentBytes)
		extents := unsafe.Slice((*direct.Extent)(offheap.At(form.Extents)), form.Dimensions)
		for d := range extents {
			extents[d] = direct.Extent{Count: f.Shape[d], Stride: f.Strides[d]}
		}
	}
}

// addWindow keeps the message's list of boxes at an address.
func (h *Halo) addWindow(caller Caller, direction Direction, message *cart.Message, list uintptr) error {
	n := h.connections[message.Peer]
	w := &Window{connection: n, direction: direction}
	_, err := n.openWindow(caller, w, nil, func() error {
		w.state.SetBoxes(&message.Boxes, list, h.state.Origins)
		return nil
	})
	if err != nil {
		return err
	}
	if h.windows = append(h.windows, w); !w.isLent() {
		return nil
	}
	h.loans = append(h.loans, loan{w, message.Array})
	return loan{w, message.Array}.renew(caller, &h.home[message.Array].Region)
}

// confineRings comes between the outlines and the first exchange, at both ends.
func (h *Halo) confineRings(caller Caller) {
	traffic := map[*Connection]uintptr{}
	for _, w := range h.windows {
		traffic[w.connection] += w.state.Bytes
	}
	for n, bothWays := range traffic {
		if n.link.Lock(caller) {
			n.link.State.Ring.Confine(max(bothWays*exchangesInRing/2, leastRingBytes))
			n.link.Unlock(caller)
		}
	}
}
