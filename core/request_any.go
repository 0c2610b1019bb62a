package core

import (
	"fmt"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/transfer"
)

// WaitAny waits until one of the requests ends, and frees that one. Handles of 0 are passed over.
// The index is len(handles) if none has ended. The shortest timeout of their communicators applies.
func WaitAny(caller Caller, handles []Handle) (index int, status Status, err error) {
	w := newMailWait(nil, 0)
	defer w.recycle()
	w.handles, w.index = handles, len(handles)
	var strictest *Comm
	limit := time.Duration(0)
	for i, handle := range handles {
		if handle == 0 {
			continue
		}
		o, err := officeOf(handle)
		if err != nil {
			return len(handles), Status{}, fmt.Errorf("at index %d: %w", i, err)
		}
		if w.office = o; strictest == nil || o.comm != strictest && o.comm.limit() < limit {
			strictest, limit = o.comm, o.comm.limit()
		}
	}
	if strictest == nil {
		return len(handles), Status{}, fault.New(fault.Argument, "there is no request to wait for; give at least one that is pending")
	}
	if err = strictest.session.endpoint.Await(caller, limit, strictest.crowded, (*anyWait)(w), w.describeAny); isEarly(err) {
		lacks := w.missingAny(caller, asCalled)
		early := strictest.endedEarly(err, limit, lacks.in(aWaitForAny), lacks.ranks...)
		err = fmt.Errorf("%w; they are still pending, and can be waited for again", early)
	}
	status, err = w.conclude(caller, fault.LeftPending(err))
	return w.index, status, err
}

// anyWait is the goal of a WaitAny.
type anyWait mailWait

// Poll advances nothing while some request has ended already.
func (g *anyWait) Poll(caller Caller) (direct.Progress, error) {
	oldest := oldestEnded(g.handles)
	if oldest < 0 {
		moved, err := g.advance(caller)
		return transfer.ProgressOf(moved, g.ended), err
	}
	o, err := officeOf(g.handles[oldest])
	if err != nil {
		return direct.Stalled, err
	}
	g.office, g.handle = o, g.handles[oldest]
	progress, err := (*mailWait)(g).Poll(caller)
	if g.ended {
		g.index = oldest
	}
	return progress, err
}

// oldestEnded returns an index, or -1. It takes no lock, so that is a hint. Were it the first in the
// list, a request that is started again and again could keep the others waiting for ever.
func oldestEnded(handles []Handle) int {
	oldest := -1
	for i, handle := range handles {
		if handle != 0 && direct.RequestAt(handle.Slot()).Stage == direct.Ended && (oldest < 0 || handle < handles[oldest]) {
			oldest = i
		}
	}
	return oldest
}

// advance takes an office's lock once for each run of its requests.
func (g *anyWait) advance(caller Caller) (moved bool, err error) {
	w := (*mailWait)(g)
	var locked *office
	defer func() {
		if locked != nil {
			locked.leave(caller, moved)
		}
	}()
	for i, handle := range w.handles {
		if handle == 0 {
			continue
		}
		if locked == nil || direct.RequestAt(handle.Slot()).Box != locked.state {
			if locked != nil {
				locked.leave(caller, moved)
				locked = nil
			}
			o, err := officeOf(handle)
			if err == nil {
				w.office, err = o, o.lock(caller)
			}
			if err != nil {
				return moved, err
			}
			locked = o
			moved = o.box.Advance(nil) || moved
		}
		q, err := locked.request(handle)
		if err == nil {
			err = w.judge(caller, q, moved)
		}
		if w.ended {
			w.index = i
		}
		if w.ended || err != nil {
			return moved, err
		}
	}
	return moved, nil
}
