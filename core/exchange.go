package core

import (
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/relay"
	"pmr/core/internal/transfer"
)

var exchangePool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Exchange{})}

// Exchange is a list of windows, driven in that order.
type Exchange struct {
	named
	process *Process // nil if a halo owns the exchange
	windows []*Window
	pushes  []bool                // by window: it is the last that a wire carries, so all on that wire leave together
	loss    atomic.Pointer[Error] // of the windows that have ended with their peers since the start

	guard   transfer.Guard
	state   *direct.Exchange
	members offheap.Mapping
}

// NewExchange lists windows, which stay the program's.
func (p *Process) NewExchange(handles []Handle) (*Exchange, error) {
	var windows []*Window
	listed := map[Handle]int{}
	for i, handle := range handles {
		w, err := Find[*Window](handle)
		if err != nil {
			return nil, fmt.Errorf("window %d of the exchange: %w", i, err)
		}
		if first, twice := listed[handle]; twice {
			return nil, w.connection.comm.fail(fault.Argument, "windows %d and %d of the exchange are the same; list each once", first, i)
		}
		listed[handle] = i
		windows = append(windows, w)
	}
	return newExchange(p, windows)
}

func newExchange(p *Process, windows []*Window) (*Exchange, error) {
	e := &Exchange{process: p, windows: windows}
	e.pushes = make([]bool, len(e.windows))
	pushed := map[*relay.Wire]bool{}
	for i, w := range slices.Backward(e.windows) {
		if channel := w.connection.link.Relayed; channel != nil {
			e.pushes[i], pushed[channel.Wire()] = !pushed[channel.Wire()], true
		}
	}
	record, err := exchangePool.Get()
	if err != nil {
		return nil, err
	}
	e.state = (*direct.Exchange)(offheap.At(record))
	e.guard.Protect(&e.state.Ownership)
	bytes := uintptr(len(windows)) * unsafe.Sizeof(direct.Member{})
	if e.members, err = offheap.Private(bytes); err == nil {
		e.state.First, e.state.End = e.members.Address, e.members.Address+bytes
		members := unsafe.Slice((*direct.Member)(offheap.At(e.members.Address)), len(windows))
		list := func(direction Direction) {
			for _, w := range e.windows {
				if w.direction == direction {
					members[0], members = direct.Member{Handle: w.handle, Window: w.state}, members[1:]
				}
			}
		}
		list(Send)
		e.state.Receives = e.state.End - uintptr(len(members))*unsafe.Sizeof(members[0])
		list(Receive)
		err = e.register(direct.ExchangeKind, &e.state.Record, e)
	}
	if err != nil {
		e.release()
		return nil, err
	}
	return e, nil
}

// Free leaves the windows as they are.
func (e *Exchange) Free(caller Caller) error {
	if !e.guard.Lock(caller) {
		return errFreed(e)
	}
	e.unregister()
	e.guard.Retire()
	e.release()
	return nil
}

func (e *Exchange) release() {
	e.members.Unmap()
	exchangePool.Put(uintptr(unsafe.Pointer(e.state)))
}

// swapStarted returns what it replaces.
func (e *Exchange) swapStarted(caller Caller, started bool) (bool, error) {
	if !e.guard.Lock(caller) {
		return false, errFreed(e)
	}
	defer e.guard.Unlock(caller)
	started, e.state.Started = e.state.Started, started
	return started, nil
}

// Start posts every window, or none if one cannot be posted.
func (e *Exchange) Start(caller Caller) error {
	for _, w := range e.windows {
		if err := w.lockToStart(caller); err != nil {
			return e.refuseStart(err)
		}
		w.unlock(caller)
	}
	if _, err := e.swapStarted(caller, true); err != nil {
		return err
	}
	e.forgetLoss()
	for i, w := range e.windows {
		if err := w.post(caller, e.pushes[i]); err != nil {
			return err
		}
	}
	return nil
}

// Test reports whether every window has ended, as a Wait that does not block.
func (e *Exchange) Test(caller Caller) (bool, error) {
	if err := e.checkStarted(caller); err != nil || len(e.windows) == 0 {
		return err == nil, err
	}
	comm := e.windows[0].connection.comm
	if done, err := comm.session.endpoint.Try(caller, comm.crowded, (*exchangeGoal)(e), e.describe); !done {
		return false, e.explainWait(caller, err, 0)
	}
	return true, e.collect(caller)
}

// Wait gives every buffer back. It ends early, with other windows pending, if a peer has failed.
func (e *Exchange) Wait(caller Caller) error {
	if err := e.checkStarted(caller); err != nil {
		return err
	}
	if len(e.windows) > 0 {
		limit, comm := transfer.Forever, e.windows[0].connection.comm
		for _, w := range e.windows {
			limit = min(limit, w.connection.comm.limit())
		}
		if err := comm.session.endpoint.Await(caller, limit, comm.crowded, (*exchangeGoal)(e), e.describe); err != nil {
			return e.explainWait(caller, err, limit)
		}
	}
	if _, err := e.swapStarted(caller, false); err != nil {
		return err
	}
	err := e.collect(caller)
	e.forgetLoss()
	return err
}

// checkStarted also accepts windows that were posted one by one.
func (e *Exchange) checkStarted(caller Caller) error {
	if started, err := e.swapStarted(caller, true); started || err != nil {
		return err
	}
	if e.pending(caller) {
		return nil
	}
	if _, err := e.swapStarted(caller, false); err != nil {
		return err
	}
	return fault.New(fault.State, "the exchange is not pending; start it before a wait or a test")
}

func (e *Exchange) pending(caller Caller) bool {
	return slices.ContainsFunc(e.windows, func(w *Window) bool { return w.pending(caller) })
}

// collect ends every window. It returns the loss of a peer, or else the first failure.
func (e *Exchange) collect(caller Caller) (first error) {
	for _, w := range e.windows {
		if err := w.collect(caller, direct.Idle); err != nil && !e.noteLoss(err) && first == nil {
			first = err
		}
	}
	if loss := e.loss.Load(); loss != nil {
		return loss
	}
	return first
}

type exchangeGoal Exchange

func (e *exchangeGoal) Poll(caller Caller) (direct.Progress, error) {
	moved, finished, lost := false, true, false
	for _, w := range e.windows {
		if err := w.lock(caller); err != nil {
			return direct.Stalled, err
		}
		progress, err := w.advance(caller)
		lost = lost || w.lost()
		if w.unlock(caller); err != nil {
			return direct.Stalled, err
		}
		moved, finished = moved || progress == direct.Moved, finished && progress == direct.Finished
	}
	if lost && !moved && !finished {
		return direct.Stalled, errFaulted
	}
	return transfer.ProgressOf(moved, finished), nil
}
