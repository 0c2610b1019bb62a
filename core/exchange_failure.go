package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
)

// explainWait words why a wait or a test has stopped before all windows had ended. It passes nil on.
func (e *Exchange) explainWait(caller Caller, err error, limit time.Duration) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errFaulted):
		err = e.collectLost(caller)
	case isEarly(err):
		lacks := e.missing(caller, asCalled)
		err = waitAgain(e.windows[0].connection.comm.endedEarly(err, limit, lacks.in(e.call()), lacks.ranks...))
	}
	if e.pending(caller) {
		return fault.LeftPending(err)
	}
	return err
}

func (e *Exchange) call() string { return either(e.process == nil, "a halo", "an exchange") }

func (e *Exchange) describe(caller Caller) live.Wait {
	lacks := e.missing(caller, asInWorld)
	return e.windows[0].connection.comm.lacking(lacks.in(e.call()), lacks.ranks...)
}

func (e *Exchange) missing(caller Caller, n numbering) (lacks missing) {
	for _, w := range e.windows {
		if words, unfinished := w.awaited(caller, n); unfinished {
			lacks.add(words, w.connection.peerAs(n))
		}
	}
	return lacks
}

// lost reports whether the window is yet to be collected, and has ended with its peer. It needs the link's lock.
func (w *Window) lost() bool { return w.state.Pending() && w.state.Fault == fault.PeerFailed }

// collectLost ends the windows that are lost, and leaves the others pending.
func (e *Exchange) collectLost(caller Caller) error {
	for _, w := range e.windows {
		if err := w.lock(caller); err != nil {
			return err
		}
		lost := w.lost()
		if w.unlock(caller); !lost {
			continue
		}
		if err := w.collect(caller, direct.Idle); err != nil && !e.noteLoss(err) {
			return err
		}
	}
	if loss := e.loss.Load(); loss != nil {
		return fmt.Errorf("%w; the other transfers are still pending, and can be waited for", loss)
	}
	return fault.New(fault.State, "another thread has waited for a window of the exchange; make the calls on a connection one at a time")
}

// noteLoss keeps a failure that every wait must repeat until the exchange has ended, and reports whether it is one.
func (e *Exchange) noteLoss(err error) bool {
	loss, earlier := fault.From(err), e.loss.Load()
	if loss.Code != fault.PeerFailed && loss.Code != fault.Revoked {
		return false
	}
	if earlier != nil && earlier.Code == loss.Code {
		loss.Message, loss.Ranks = earlier.Message, distinct(slices.Concat(earlier.Ranks, loss.Ranks))
	}
	e.loss.Store(loss)
	return true
}

// refuseStart repeats the loss of a peer, if that is why the last run has not ended.
func (e *Exchange) refuseStart(err error) error {
	if loss := e.loss.Load(); loss != nil && fault.Of(err) == fault.State {
		return fault.LeftPending(fmt.Errorf("%w; the other transfers are still pending, so wait for them before the next start", loss))
	}
	return err
}

// forgetLoss spares the usual case a locked instruction.
func (e *Exchange) forgetLoss() {
	if e.loss.Load() != nil {
		e.loss.Store(nil)
	}
}
