package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/rma"
	"pmr/core/internal/transfer"
)

// A lock is a word whose high half is the next ticket, and whose low half is the ticket being served.
//
// A thread that finds the served turn to be an orphan gets an error. Its next call takes the lock over,
// and passes over all who are queued: so nobody enters what a dead holder left half done, unless told.
const (
	oneTicket = 1 << 32
	// A waiter asks another host again after an eighth of the wait that it expects, and within this time.
	longestLockPause = 2 * time.Millisecond
	// standstill is how long a turn lasts before a waiter thinks of a search.
	standstill = 5 * time.Millisecond
)

var errPassedOver = errors.New("another rank has taken the lock over")

// onLock needs a patient caller to change the word: if that were given up halfway, nobody would know whose turn it is.
func (h *Heap) onLock(caller Caller, id lockID, op AtomicOp, expected, value uint64) (next, served uint32, err error) {
	change := direct.Atomic{Op: op, Type: element.Uint64, Expected: expected, Value: value}
	word, err := h.update(caller, "a lock", id.place, change, id.rank, true)
	return uint32(word >> 32), uint32(word), err
}

// serve moves the low half on, if it still is at from. So an unlock that comes after a takeover does nothing.
func (h *Heap) serve(caller Caller, id lockID, from, to uint32, fetch bool) (moved bool, err error) {
	change := direct.Atomic{Op: direct.CompareSwap, Type: element.Uint32, Expected: uint64(from), Value: uint64(to)}
	old, err := h.update(caller, "a lock", id.place, change, id.rank, fetch)
	return err == nil && uint32(old) == from, err
}

func (h *Heap) nameLock(id lockID) string { return h.nameLockAs(asCalled, id) }

func (h *Heap) nameLockAs(n numbering, id lockID) string {
	return fmt.Sprintf("the lock at offset %d on rank %d", int64(id.place-h.own.Address), n.of(h.comm, id.rank))
}

// lockKey is the same on all ranks. By it `pmr stacks` finds the holder, whom a waiter does not know.
func (h *Heap) lockKey(id lockID) string {
	return fmt.Sprintf("%x %d %d", h.id, id.rank, id.place-h.own.Address)
}

func (h *Heap) describeLock(id lockID) live.Wait {
	wait := h.comm.lacking(h.nameLockAs(asInWorld, id))
	wait.Lock = h.lockKey(id)
	return wait
}

func (h *Heap) heldLocks() (keys []string) {
	h.locks.mu.Lock()
	defer h.locks.mu.Unlock()
	for id, t := range h.locks.turns {
		for ; t != nil; t = t.next {
			if t.stage == holding {
				keys = append(keys, h.lockKey(id))
			}
		}
	}
	return keys
}

// TryLock takes a lock if nobody holds or awaits it.
func (h *Heap) TryLock(caller Caller, place uintptr, rank int) (locked bool, err error) {
	if err := h.begin(caller); err != nil {
		return false, err
	}
	defer h.leave()
	if rank == NullRank {
		return true, nil
	}
	id := lockID{place, rank}
	next, served, err := h.onLock(caller, id, direct.Fetch, 0, 0)
	takes := err == nil && next == served
	if err == nil && !takes && (h.losses.Load() > 0 || h.locks.wasTold(id, caller.Token)) {
		takes, err = h.mayTakeOver(caller, id, served, 1)
	}
	if takes {
		locked, err = h.takeAtOnce(caller, id, next, served)
	}
	if err == nil && !locked { // the program will try again, and the holder may need this core
		_, err = h.comm.session.endpoint.Try(caller, h.comm.crowded, goalFunc(func() (direct.Progress, error) {
			return h.whileWaiting(caller)
		}), func(Caller) live.Wait { return h.describeLock(id) })
	}
	return locked, err
}

// takeAtOnce draws a ticket and serves it, if the word has not changed.
func (h *Heap) takeAtOnce(caller Caller, id lockID, next, served uint32) (bool, error) {
	t := h.locks.begin(id, caller.Token)
	if t == nil {
		return false, nil
	}
	ticket := uint64(next)
	wasNext, wasServed, err := h.onLock(caller.Patient(), id, direct.CompareSwap, ticket<<32|uint64(served), (ticket+1)<<32|ticket)
	if err != nil || wasNext != next || wasServed != served {
		h.locks.end(id, t)
		return false, err
	}
	h.locks.advance(id, t, next, holding)
	return true, nil
}

// mayTakeOver fails if the served turn is an orphan and the thread has yet to be told.
func (h *Heap) mayTakeOver(caller Caller, id lockID, served, ahead uint32) (bool, error) {
	if !h.orphaned(id, served, ahead) {
		return false, nil
	}
	if h.locks.wasTold(id, caller.Token) {
		return true, nil
	}
	if _, now, err := h.onLock(caller, id, direct.Fetch, 0, 0); err != nil || now != served {
		return false, err
	}
	return false, h.lockLost(id, h.tell(id, served, caller.Token))
}

// lockLost cannot say which rank it was, so it names all that come into question.
func (h *Heap) lockLost(id lockID, leavers []int) error {
	c := h.comm
	ranks, who := c.ranksWhere(func(rank int) bool { return c.departed(rank) || slices.Contains(leavers, rank) }), "a rank"
	if dead := c.deadRanks(); len(dead) > 0 {
		ranks = dead
	}
	if len(ranks) == 1 {
		who = nameRanks(ranks)
	} else if len(ranks) > 1 {
		who = "one of " + nameRanks(ranks)
	}
	return c.blame(c.fail(fault.PeerFailed, "%s was lost, because %s died or ended while it held or awaited it; "+
		"lock it again to go on, and check the data that it guards", h.nameLock(id), who), ranks...)
}

// Lock waits for its turn. After an error it holds nothing.
func (h *Heap) Lock(caller Caller, place uintptr, rank int) error {
	if err := h.begin(caller); err != nil {
		return err
	}
	defer h.leave()
	if rank == NullRank {
		return nil
	}
	for id := (lockID{place, rank}); ; {
		if err := h.queue(caller, id); !errors.Is(err, errPassedOver) {
			return err
		}
		if !h.locks.wasTold(id, caller.Token) {
			return h.lockLost(id, nil)
		}
	}
}

func (h *Heap) queue(caller Caller, id lockID) error {
	c, t := h.comm, h.locks.begin(id, caller.Token)
	if t == nil {
		return c.fail(fault.State, "this thread already holds %s; unlock it first", h.nameLock(id))
	}
	ticket, served, err := h.onLock(caller.Patient(), id, direct.Add, 0, oneTicket)
	if err != nil {
		h.locks.end(id, t)
		return err
	}
	if limit := c.limit(); served != ticket {
		h.locks.advance(id, t, ticket, queued)
		if served, err = h.awaitTurn(caller, id, t, served, limit); err != nil {
			h.locks.advance(id, t, ticket, passing)
			go h.passTurnOn(id, t, served)
			holder, ranks := h.locks.describeHolder(id, served)
			awaited := fmt.Sprintf("%s%s, with %d ahead of this one", h.nameLock(id), holder, ticket-served)
			if early := c.endedEarly(err, limit, awaited, ranks...); early != nil {
				return early
			}
			return err
		}
	}
	h.locks.advance(id, t, ticket, holding)
	return nil
}

// awaitTurn returns the ticket that it last saw served.
func (h *Heap) awaitTurn(caller Caller, id lockID, t *turn, served uint32, limit time.Duration) (uint32, error) {
	began, first := transfer.Now(), served
	askAt, movedAt := began, began
	err := h.comm.session.endpoint.Await(caller, limit, h.comm.crowded, transfer.Unannounced(func() (direct.Progress, error) {
		if transfer.Now() < askAt {
			return h.whileWaiting(caller)
		}
		_, seen, err := h.onLock(caller, id, direct.Fetch, 0, 0)
		now, ahead := transfer.Now(), t.ticket-seen
		switch {
		case err != nil:
			return direct.Stalled, err
		case ahead == 0:
			return direct.Finished, nil
		case int32(ahead) < 0:
			return direct.Stalled, errPassedOver
		case seen != served:
			served, movedAt = seen, now
		case t.stage == queued && now-movedAt >= standstill:
			taken, err := h.mayTakeOver(caller, id, served, ahead)
			if taken {
				taken, err = h.serve(caller.Patient(), id, served, t.ticket, true)
			}
			if taken || err != nil {
				return transfer.ProgressOf(false, taken), err
			}
		}
		if h.share(id.rank).Mapped == 0 {
			each := (now - began) / time.Duration(served-first+1)
			askAt = now + min(each*time.Duration(ahead)/8, longestLockPause)
		}
		return h.whileWaiting(caller)
	}), func(Caller) live.Wait { return h.describeLock(id) })
	return served, err
}

// standIn is a goroutine of ours that has entered the heap.
func (h *Heap) standIn() Caller {
	return Caller{Interrupted: func(uintptr) bool { return h.closing.Load() }}
}

// passTurnOn stands in the queue for a waiter that has left it, or those behind would wait for ever.
func (h *Heap) passTurnOn(id lockID, t *turn, served uint32) {
	defer h.locks.end(id, t)
	if h.enter() != nil {
		return
	}
	defer h.leave()
	for caller := h.standIn(); ; {
		_, err := h.awaitTurn(caller, id, t, served, transfer.Forever)
		if err == nil {
			_, _ = h.serve(caller, id, t.ticket, t.ticket+1, false) // nobody is left to tell
		}
		if fault.Of(err) != fault.Timeout {
			return
		}
	}
}

// Unlock completes this rank's accesses and ends its turn. If it stops waiting for those, it keeps the lock.
func (h *Heap) Unlock(caller Caller, place uintptr, rank int) error {
	if err := h.begin(caller); err != nil {
		return h.comm.markUnsettled(err)
	}
	defer h.leave()
	if rank == NullRank {
		return nil
	}
	id := lockID{place, rank}
	_, unreachable := h.reachWord("a lock", rank, place, 8)
	if fault.Of(unreachable) == fault.Argument {
		return h.comm.markUnsettled(unreachable)
	}
	failure := h.comm.markUnsettled(h.comm.settle(caller, (*rma.Agent).Quiet))
	if cutShort(failure) {
		return failure
	}
	t := h.locks.letGo(id)
	if t == nil {
		return cmp.Or(failure, unreachable, error(h.comm.fail(fault.State, "this rank does not hold %s", h.nameLock(id))))
	}
	defer h.locks.end(id, t)
	_, err := h.serve(caller.Patient(), id, t.ticket, t.ticket+1, false)
	return cmp.Or(failure, err)
}
