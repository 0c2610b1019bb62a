package core

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/rma"
)

// reachWord is reach for a word that a processor must update at once.
func (h *Heap) reachWord(what string, rank int, place, width uintptr) (*direct.Share, error) {
	share, err := h.reach(what, rank, place, place+width)
	if err == nil && (share.Home+place-h.record.Origin)%width != 0 {
		return nil, h.comm.fail(fault.Argument, "the place of %s, at offset %d, is not aligned to %d bytes on rank %d",
			what, place-h.record.Origin, width, rank)
	}
	return share, err
}

// Atomic makes the atomic that a describes.
func (h *Heap) Atomic(caller Caller, a *Access, t Type) error {
	if err := h.begin(caller); err != nil {
		return err
	}
	defer h.leave()
	change := direct.Atomic{Op: AtomicOp(a.How), Type: t}
	switch {
	case change.Width() == 0 && (t == element.Float32 || t == element.Float64):
		return h.comm.fail(fault.Type, "%v has no bitwise atomics; use an integer", t)
	case change.Width() == 0:
		return h.comm.fail(fault.Type, "%v has no atomics; use an integer or a float of 32 or 64 bits", t)
	case !change.Read(a):
		return h.comm.fail(fault.Argument, "an atomic's value is NULL; give the address of a %v", t)
	case a.Rank == NullRank:
		return nil
	}
	old, err := h.update(caller, "an atomic", a.Place, change, int(a.Rank), a.Result != 0)
	if err != nil {
		return err
	}
	if h.account(int(a.Rank)).AddAccess(change.Width(), change.Op == direct.Fetch); a.Result != 0 {
		direct.StoreWord(a.Result, change.Width(), old)
	}
	return nil
}

func (h *Heap) update(caller Caller, what string, place uintptr, change direct.Atomic, rank int, fetch bool) (uint64, error) {
	share, err := h.reachWord(what, rank, place, change.Width())
	if err != nil {
		return 0, err
	}
	if h.borrows(share, rank) {
		visits := h.visit(rank)
		if visits == nil {
			return 0, h.turnedAway(what, rank)
		}
		defer visits.Add(-1)
	}
	offset := place - h.record.Origin
	if share.Mapped != 0 {
		return change.Apply(share.Mapped + offset), nil
	}
	old, err := h.agent.Atomic(caller, rma.Spot{Space: h.id, Rank: rank, Offset: offset}, change, fetch)
	return old, h.comm.explainAccess(err)
}
