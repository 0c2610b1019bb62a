package core

import (
	"cmp"
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
)

var haloPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Halo{})}

// Halo fills the ghost layers of arrays. It is an exchange of windows on boxes of those arrays, over
// a connection of its own to each neighbour, so that halos need no order among them.
type Halo struct {
	named
	comm        *Comm
	home        []field
	connections map[int]*Connection // by peer
	windows     []*Window
	loans       []loan
	exchange    *Exchange
	tables      offheap.Mapping

	// Guarded by the exchange.
	state    *direct.Halo
	detached bool // its memory was freed
}

func (*Halo) noun() string { return "halo" }

func (*Halo) String() string { return "a halo" }

func (h *Halo) communicator() *Comm { return h.comm }

func (h *Halo) lock(caller Caller) error {
	if !h.exchange.guard.Lock(caller) {
		return errFreed(h)
	}
	if h.detached {
		h.unlock(caller)
		return h.comm.fail(fault.Handle, "the halo cannot be used, because its memory was freed")
	}
	return nil
}

func (h *Halo) unlock(caller Caller) { h.exchange.guard.Unlock(caller) }

// Start begins to fill the ghost layers of the halo's own arrays.
func (h *Halo) Start(caller Caller) error { return h.start(caller, nil) }

// StartOn is Start, this once on other arrays of the same layouts.
func (h *Halo) StartOn(caller Caller, fields []Field) error {
	if err := h.checkStandIns(fields); err != nil {
		return h.comm.wrap(err)
	}
	return h.start(caller, fields)
}

func (h *Halo) start(caller Caller, others []Field) error {
	if err := h.prepare(caller, others); err != nil {
		return err
	}
	if err := h.exchange.Start(caller); err != nil {
		h.settle(caller, err) // a revocation can come between two posts
		return err
	}
	if err := h.lock(caller); err != nil {
		return err
	}
	h.state.Pending = true
	start := h.state.Copying.Start()
	h.state.Local.Run() // while the messages travel
	h.state.Copying.Stop(start)
	h.unlock(caller)
	return nil
}

func (h *Halo) prepare(caller Caller, others []Field) error {
	if err := h.lock(caller); err != nil {
		return err
	}
	defer h.unlock(caller)
	if err := h.comm.revoked(); err != nil {
		return err
	}
	if h.state.Pending {
		return h.exchange.refuseStart(h.comm.fail(fault.State, "the halo is still pending; wait for it before the next start"))
	}
	return h.moveTo(caller, others)
}

// Test reports whether the ghost layers are filled, as a Wait that does not block.
func (h *Halo) Test(caller Caller) (bool, error) {
	if err := h.checkStarted(caller); err != nil {
		return false, err
	}
	done, err := h.exchange.Test(caller)
	if done || err != nil {
		h.settle(caller, err)
	}
	return done, err
}

// Wait gives the arrays back. After a timeout or an interrupt the halo stays pending.
func (h *Halo) Wait(caller Caller) error {
	if err := h.checkStarted(caller); err != nil {
		return err
	}
	err := h.exchange.Wait(caller)
	h.settle(caller, err)
	return err
}

func (h *Halo) checkStarted(caller Caller) error {
	if err := h.lock(caller); err != nil {
		return err
	}
	defer h.unlock(caller)
	if !h.exchange.state.Started {
		return h.comm.fail(fault.State, "the halo is not pending; start it before a wait or a test")
	}
	return nil
}

// settle follows a wait or a test that has ended, well or not, and a start that has failed.
func (h *Halo) settle(caller Caller, failure error) {
	pending := failure != nil && h.exchange.pending(caller)
	if h.lock(caller) == nil {
		h.state.Pending = pending
		h.unlock(caller)
	}
}

// Free returns once nobody can touch the arrays. What was started is still sent.
func (h *Halo) Free(caller Caller) error {
	if !h.unregister() {
		return errFreed(h)
	}
	return h.release(caller)
}

// release also takes a halo that is half made.
func (h *Halo) release(caller Caller) (err error) {
	if h.exchange != nil {
		err = h.exchange.Free(caller)
	}
	err = cmp.Or(err, h.disconnect(caller))
	for _, w := range h.windows {
		err = cmp.Or(err, unlessFreed(w.Free(caller)))
	}
	if h.tables.Unmap(); h.state != nil {
		haloPool.Put(uintptr(unsafe.Pointer(h.state)))
	}
	return err
}

func (h *Halo) disconnect(caller Caller) (err error) {
	for _, n := range h.connections {
		err = cmp.Or(err, unlessFreed(n.Free(caller)))
	}
	return err
}
