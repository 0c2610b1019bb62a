package core

import (
	"fmt"
	"slices"
	"sync/atomic"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
	"pmr/core/internal/ring"
)

// segmentsInATurn bounds the work between two looks at the clock and at the other links.
const segmentsInATurn = 8

// engine takes the steps that a program cannot take by itself. A communicator has one for its
// blocking collectives, and each persistent allreduce another. Its methods need its owner's guard.
type engine struct {
	comm   *Comm
	number uint64 // of a persistent allreduce, or 0
	state  *direct.Engine
	notice *atomic.Pointer[notice]
	programs
	run

	// Copies that outlast the state, for errors.
	signature   collective.Signature
	sequence    uint32
	awaitedRank int32

	stall    stall // paces the inquiries
	roll     stall // and the roll calls
	puzzled  bool  // the awaited rank's message follows a call that differed from ours
	reported bool  // a disagreement was
}

func (e *engine) open(c *Comm, number uint64, state *direct.Engine, n *atomic.Pointer[notice]) {
	e.comm, e.number, e.state, e.notice, e.partners = c, number, state, n, map[int32]partner{}
}

// adopt takes over a collective that has just begun, in either entry.
func (e *engine) adopt() {
	e.signature, e.sequence = e.state.Signature, e.state.Sequence
}

// advance takes the steps that are possible now. It answers NeedsRuntime when it is the turn of the
// program's own operation.
func (e *engine) advance(caller Caller) direct.Progress {
	s, result := e.state, direct.Stalled
	for segments := 0; segments < segmentsInATurn && !e.puzzled; {
		progress := s.Advance()
		if progress != direct.Stalled {
			result = direct.Moved
			e.unstall()
		}
		switch {
		case progress == direct.Finished:
			if segments++; !e.endSegment() {
				s.End()
				e.segmented, s.PastCache = false, false
				return direct.Finished
			}
			continue
		case progress == direct.NeedsRuntime && s.Foreign != nil:
			e.explain(s.Foreign.Envelope())
		case progress == direct.NeedsRuntime && s.Op == collective.Function:
			return direct.NeedsRuntime
		case progress == direct.NeedsRuntime:
			reduce.Portable(s.Element, s.Op, offheap.At(s.To), offheap.At(s.Left), offheap.At(s.Right), s.Bytes/s.ElementBytes)
			s.EndStep()
			continue
		case s.Current().Relayed:
			moved, passed := e.relay(caller)
			if moved {
				result = direct.Moved
			}
			if passed {
				e.unstall()
				continue
			}
		}
		break
	}
	e.awaitedRank = s.Current().Peer
	return result
}

// unstall follows a step, or the end of a wait. That a wire has moved is not enough, since others use it too.
func (e *engine) unstall() {
	e.stall, e.roll = stall{}, stall{}
	e.comm.collectives.leaveWait(e.number)
}

// relay moves the message of a step whose peer is behind a wire, and reports whether Advance can go on.
func (e *engine) relay(caller Caller) (moved, passed bool) {
	s := e.state
	step := s.Current()
	link := e.partners[step.Peer]
	if !link.Lock(caller) {
		return false, false
	}
	channel := link.Relayed
	if step.Action == collective.Send {
		moved, passed = channel.Put(caller.ID(), s.Envelope(), offheap.Bytes(s.Left, s.Bytes))
		if passed {
			link.State.Sent.Add(s.Bytes)
		}
		if link.Unlock(caller); passed {
			s.EndStep()
		}
		return moved || passed, passed
	}
	if moved = channel.HasParcel() || link.Advance(caller); !channel.HasParcel() {
		link.Unlock(caller)
		return moved, false
	}
	envelope, payload := channel.Take(caller.ID())
	link.Unlock(caller)
	if envelope != s.Envelope() || uintptr(len(payload)) != s.Bytes {
		e.explain(envelope)
		return true, false
	}
	s.Supply(offheap.Address(payload))
	return true, true
}

// abandon ends a collective that has failed, and makes the wires let go of its buffers.
func (e *engine) abandon(caller Caller) {
	for _, link := range e.partners {
		if link.Relayed != nil && link.Lock(caller) {
			link.Relayed.Recall()
			link.Unlock(caller)
		}
	}
	e.state.Running = false
}

// explain answers a message from the current step's peer that belongs to another collective.
func (e *engine) explain(foreign ring.Envelope) {
	theirs := collective.Signature{Total: foreign.Total, Tag: foreign.Tag}
	sequence, own, found := e.state.Recent().Find(theirs)
	if !found { // only that rank knows what it called
		e.puzzled = true
		e.inquire()
		return
	}
	if sequence == e.state.Sequence {
		own.Total = e.state.Envelope().Total
	}
	e.disagree(sequence, "%s", collective.Disagreement(e.comm.rank, own, int(e.state.Current().Peer), theirs))
}

// collectiveGoal is the end of a blocking collective.
type collectiveGoal Comm

func (g *collectiveGoal) Poll(caller Caller) (progress direct.Progress, err error) {
	c := (*Comm)(g)
	k := &c.collectives
	if !c.guard.Lock(caller) {
		return direct.Stalled, errFreed(c)
	}
	if err = k.doomed(k.sequence); err == nil {
		progress = k.advance(caller)
	}
	switch {
	case err != nil:
	case progress == direct.Finished:
		k.trimCopies()
	case progress == direct.NeedsRuntime:
		return direct.Moved, c.callReducer(caller)
	case progress == direct.Stalled:
		k.inquireIfOverdue()
		if err = k.noticeDepartures(caller); err != nil {
			break
		}
		fallthrough
	default:
		err = k.doomed(k.sequence)
	}
	c.guard.Unlock(caller)
	return progress, err
}

// callReducer releases the guard. The operation runs unlocked and on copies, so it may call pmr.
func (c *Comm) callReducer(caller Caller) error {
	r, wanted := &c.collectives.run, c.state.Operands
	const alignment = 64
	room := (wanted.Bytes + alignment - 1) &^ (alignment - 1)
	r.operands = slices.Grow(r.operands[:0], int(2*room))
	in, inout := r.operands[:wanted.Bytes], r.operands[room:room+wanted.Bytes]
	copy(in, offheap.Bytes(wanted.Left, wanted.Bytes))
	copy(inout, offheap.Bytes(wanted.Right, wanted.Bytes))
	c.guard.Unlock(caller)

	if err := r.reducer.Call(r.reducer, in, inout, wanted.Bytes/r.in.ElementBytes); err != nil {
		return c.wrap(fmt.Errorf("%w; the communicator is now revoked", err))
	}
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	defer c.guard.Unlock(caller)
	copy(offheap.Bytes(wanted.To, wanted.Bytes), inout)
	c.state.EndStep()
	return nil
}
