package core

import (
	"sync/atomic"

	"pmr/core/internal/fault"
	"pmr/core/internal/rma"
)

// Fence orders this rank's accesses to each rank.
func (h *Heap) Fence(caller Caller) error { return h.settle(caller, (*rma.Agent).Fence) }

// Quiet completes this rank's accesses.
func (h *Heap) Quiet(caller Caller) error {
	return h.comm.markUnsettled(h.settle(caller, (*rma.Agent).Quiet))
}

// markUnsettled has the failure of a quiet say whether accesses may still use the program's buffers.
func (c *Comm) markUnsettled(err error) error {
	if err == nil {
		return nil
	}
	if agent := c.access.current.Load(); agent != nil && agent.Unsettled() {
		return fault.LeftPending(err)
	}
	return err
}

// cutShort reports whether a quiet has failed with accesses still on their way, which a further one can complete.
func cutShort(failure error) bool {
	return stoppedWaiting(failure) || fault.Of(failure) == fault.System
}

func (h *Heap) settle(caller Caller, how func(*rma.Agent, Caller) error) error {
	if err := h.begin(caller); err != nil {
		return err
	}
	defer h.leave()
	return h.comm.settle(caller, how)
}

func (c *Comm) settle(caller Caller, how func(*rma.Agent, Caller) error) error {
	var fence atomic.Uint32
	fence.Add(1) // orders the plain stores and loads on both sides of it
	if agent := c.access.current.Load(); agent != nil {
		return c.explainAccess(how(agent, caller))
	}
	return nil
}
