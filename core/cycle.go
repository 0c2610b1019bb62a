package core

import (
	"errors"
	"fmt"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

// Init gives a receive buffer to the library, or prepares a send.
func (w *Window) Init(caller Caller) error {
	if err := w.lockToStart(caller); err != nil {
		return err
	}
	defer w.unlock(caller)
	if w.state.Phase > direct.Tested {
		return w.outOfOrder("was given init twice; post it and wait for it first")
	}
	w.connection.link.Init(w.state)
	w.connection.link.Push(caller)
	return nil
}

// Post starts the transfer.
func (w *Window) Post(caller Caller) error { return w.post(caller, true) }

// post may leave the push to a later window's, so that their messages leave together.
func (w *Window) post(caller Caller, push bool) error {
	if err := w.lockToStart(caller); err != nil {
		return err
	}
	if w.connection.link.Post(w.state, w.state.Bytes); push {
		w.connection.link.Push(caller)
	}
	w.unlock(caller)
	return nil
}

// PostBytes starts a send of the first bytes.
func (w *Window) PostBytes(caller Caller, bytes uintptr) error {
	if err := w.lockToStart(caller); err != nil {
		return err
	}
	defer w.unlock(caller)
	switch s, comm := w.state, w.connection.comm; {
	case s.Receives:
		return comm.fail(fault.Argument, "only a send can be cut short, and this is %s; it takes shorter messages as it is", w)
	case !s.HasPrefix(bytes):
		return comm.fail(fault.Argument, "cannot send %d bytes of a window of %d; give at most that, in whole elements of %d",
			bytes, s.Bytes, s.ElementBytes)
	}
	w.connection.link.Post(w.state, bytes)
	w.connection.link.Push(caller)
	return nil
}

// lockToStart takes the lock of a window that can be posted.
func (w *Window) lockToStart(caller Caller) error {
	if err := w.lock(caller); err != nil {
		return err
	}
	err := w.connection.comm.revoked()
	if err == nil && w.state.Phase == direct.Posted {
		err = w.outOfOrder("is still pending; wait for it before the next init or post")
	}
	if err != nil {
		w.unlock(caller)
	}
	return err
}

func (w *Window) outOfOrder(what string) error {
	return w.connection.comm.fail(fault.State, "the window for %s %s", w, what)
}

// Test reports whether the transfer has ended, as a Wait that does not block.
func (w *Window) Test(caller Caller) (bool, error) {
	comm := w.connection.comm
	done, err := comm.session.endpoint.Try(caller, comm.crowded, (*windowTest)(w), w.describeWait)
	if errors.Is(err, errFaulted) {
		return true, w.collect(caller, direct.Tested)
	}
	if err != nil && w.pending(caller) {
		err = fault.LeftPending(err)
	}
	return done, err
}

// Wait gives the buffer back.
func (w *Window) Wait(caller Caller) error {
	comm := w.connection.comm
	limit := comm.limit()
	switch err := comm.session.endpoint.Await(caller, limit, comm.crowded, (*windowWait)(w), w.describeWait); {
	case err == nil:
		return nil
	case errors.Is(err, errFaulted):
		return w.collect(caller, direct.Idle)
	default:
		return w.explainWait(caller, err, limit)
	}
}

func (w *Window) explainWait(caller Caller, err error, limit time.Duration) error {
	if isEarly(err) {
		awaited, _ := w.awaited(caller, asCalled)
		err = waitAgain(w.connection.comm.endedEarly(err, limit, awaited, w.connection.peer))
	}
	if w.pending(caller) {
		return fault.LeftPending(err)
	}
	return err
}

func waitAgain(early error) error {
	return fmt.Errorf("%w; it is still pending, and can be waited for again", early)
}

// awaited words the window for a hang report, and says whether its transfer is unfinished.
func (w *Window) awaited(caller Caller, n numbering) (words string, unfinished bool) {
	if w.lock(caller) != nil {
		return w.nameWith(n), false
	}
	defer w.unlock(caller)
	s, bytes := w.state, w.state.Length
	if s.Receives {
		bytes = s.Bytes
	}
	size := nameSize(bytes, s.Receives)
	if s.Moved > 0 {
		size += fmt.Sprintf(", of which %d have moved", s.Moved)
	}
	return w.nameWith(n, size), s.Pending() && !s.Complete
}

func (w *Window) describeWait(caller Caller) live.Wait {
	words, _ := w.awaited(caller, asInWorld)
	return w.connection.comm.lacking(words, w.connection.peerAs(asInWorld))
}

// The goals of a wait and a test. They collect a transfer that ends well, and leave any other to collect.
type (
	windowWait Window
	windowTest Window
)

var errFaulted = errors.New("the transfer has failed")

func (g *windowWait) Poll(caller Caller) (direct.Progress, error) {
	return (*Window)(g).poll(caller, direct.Idle)
}

func (g *windowTest) Poll(caller Caller) (direct.Progress, error) {
	return (*Window)(g).poll(caller, direct.Tested)
}

func (w *Window) poll(caller Caller, phase direct.Phase) (direct.Progress, error) {
	if err := w.lock(caller); err != nil {
		return direct.Stalled, err
	}
	defer w.unlock(caller)
	s := w.state
	if !s.Pending() && s.Phase != direct.Tested {
		return direct.Stalled, w.outOfOrder("is not pending; post it before a wait or a test")
	}
	progress, err := w.advance(caller)
	if progress == direct.Finished {
		if w.faulted() {
			return progress, errFaulted
		}
		s.Collect(phase)
	}
	return progress, err
}

// faulted needs the link's lock. The wait that may follow a test must not turn a lost peer into a success.
func (w *Window) faulted() bool {
	s := w.state
	return s.Pending() && s.Fault != fault.None || s.Phase == direct.Tested && s.Fault == fault.PeerFailed
}

// advance needs the link's lock.
func (w *Window) advance(caller Caller) (direct.Progress, error) {
	if !w.state.Pending() || w.state.Complete {
		return direct.Finished, nil
	}
	moved := w.connection.link.Advance(caller)
	if moved || w.state.Complete {
		return transfer.ProgressOf(moved, w.state.Complete), nil
	}
	if err := w.connection.link.Stranded(caller); err != nil {
		return direct.Stalled, w.connection.comm.wrap(err)
	}
	return direct.Stalled, w.connection.comm.revoked()
}

// collect ends a complete transfer, and returns its failure.
func (w *Window) collect(caller Caller, phase direct.Phase) error {
	if err := w.lock(caller); err != nil {
		return err
	}
	s, n := w.state, w.connection
	faulted := w.faulted()
	if s.Pending() || s.Phase == direct.Tested {
		s.Collect(phase)
	}
	if !faulted {
		w.unlock(caller)
		return nil
	}
	err := w.explainFault()
	if err.Code == fault.PeerFailed { // only the ordinary entry knows that an exchange has lost a window
		n.link.State.Divert(direct.Failed)
	}
	w.unlock(caller)
	if err.Code != fault.PeerFailed {
		return err
	}
	n.comm.session.endpoint.Node.CatchUp()
	if err := n.comm.revoked(); err != nil { // the likelier cause of the peer's leaving
		return err
	}
	return n.comm.blame(err, n.peer)
}

// explainFault needs the link's lock.
func (w *Window) explainFault() *Error {
	s, n := w.state, w.connection
	switch s.Fault {
	case fault.Truncated:
		return n.comm.fail(s.Fault, "rank %d sent %d bytes, but the window for %s holds %d; the message was dropped, "+
			"so enlarge the window or send a prefix", n.peer, s.Length, w, s.Bytes)
	case fault.Mismatch:
		return n.comm.fail(s.Fault, "rank %d sent %v, but the window for %s holds %v; the message was dropped, "+
			"so use one type on both sides", n.peer, s.Arrived, w, s.Identity())
	}
	return n.comm.fail(fault.PeerFailed, "%s cannot complete, because that rank %s", w, departure(n.link))
}
