package core

import (
	"fmt"
	"slices"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
	"pmr/core/internal/ring"
)

// collectiveGoal takes the steps of a running collective that its program cannot take by itself.
type collectiveGoal Comm

func (g *collectiveGoal) Poll(caller Caller) (direct.Progress, error) {
	c := (*Comm)(g)
	if !c.guard.Lock(caller) {
		return direct.Stalled, errFreed(c)
	}
	progress, err := c.step(caller)
	if progress == direct.NeedsRuntime {
		return direct.Moved, c.callReducer(caller)
	}
	c.guard.Unlock(caller)
	return progress, err
}

// step answers NeedsRuntime when it is the turn of the program's own operation.
func (c *Comm) step(caller Caller) (direct.Progress, error) {
	s, r := c.state, &c.collectives.run
	if err := c.doomed(s.Sequence); err != nil {
		return direct.Stalled, err
	}
	progress := s.Advance()
	for progress < direct.NeedsRuntime && s.Current().Relayed {
		moved, passed := c.relay(caller)
		if moved {
			progress = direct.Moved
		}
		if !passed {
			break
		}
		progress = max(direct.Moved, s.Advance())
	}
	if progress == direct.Finished {
		return c.endSegment(), nil
	}
	r.awaitedRank = s.Current().Peer
	switch wanted := s.Wanted; {
	case progress == direct.Stalled:
		if err := c.noticeDepartures(caller); err != nil {
			return progress, c.wrap(err)
		}
	case progress == direct.Moved:
	case s.Foreign != nil:
		c.disagree(s.Foreign.Envelope())
	case s.Kind == direct.AllreduceFunction:
		return direct.NeedsRuntime, nil
	default:
		reduce.Portable(s.Element, s.Op, offheap.At(wanted.To), offheap.At(wanted.Left), offheap.At(wanted.Right), wanted.Count)
		s.EndStep(wanted.Count * uintptr(s.ElementBytes))
	}
	return min(progress, direct.Moved), c.doomed(s.Sequence)
}

// relay moves the message of a step whose peer is behind a wire, and reports whether Advance can go on.
func (c *Comm) relay(caller Caller) (moved, passed bool) {
	s := c.state
	step := s.Current()
	link := c.collectives.links[step.Peer]
	if !link.Lock(caller) {
		return false, false
	}
	channel := link.Relayed
	address, bytes := s.Operand()
	if step.Action == collective.Send {
		moved, passed = channel.Put(caller.ID(), s.Envelope(), offheap.Bytes(address, bytes))
		if link.Unlock(caller); passed {
			s.EndStep(bytes)
		}
		return moved, passed
	}
	if moved = channel.HasParcel() || link.Advance(caller); !channel.HasParcel() {
		link.Unlock(caller)
		return moved, false
	}
	envelope, payload := channel.Take(caller.ID())
	link.Unlock(caller)
	if envelope != s.Envelope() || uintptr(len(payload)) != bytes {
		c.disagree(envelope)
		return true, false
	}
	s.Supply(offheap.Address(payload))
	return true, true
}

// recallParcels makes the wires let go of the buffers of a collective that has failed.
func (c *Comm) recallParcels(caller Caller) {
	for _, link := range c.collectives.links {
		if link.Relayed != nil && link.Lock(caller) {
			link.Relayed.Recall()
			link.Unlock(caller)
		}
	}
}

// disagree answers a message from the current step's peer that belongs to another collective.
func (c *Comm) disagree(foreign ring.Envelope) {
	s := c.state
	c.spread(notice{Sequence: s.Sequence, Code: fault.Mismatch, Cause: fmt.Sprintf("rank %d called %s, but rank %d called %s",
		c.rank, describe(s.Signature), s.Current().Peer, describe(direct.SignatureOf(foreign)))})
}

// noticeDepartures looks at every partner that the segment still needs, not only the awaited one.
// Its error says why that one is awaited in vain.
func (c *Comm) noticeDepartures(caller Caller) error {
	steps := c.state.Remaining()
	for i := range steps {
		step := &steps[i]
		if step.Peer == collective.NoPeer || step.Action == collective.Send && i > 0 {
			continue
		}
		how, err := c.absence(caller, step)
		if i == 0 && err != nil {
			return err
		}
		if how != "" {
			c.session.endpoint.Node.CatchUp() // its own notice may explain why it left, and then stands
			c.spread(notice{Sequence: c.state.Sequence, Code: fault.PeerFailed, Ranks: []int{int(step.Peer)},
				Cause: fmt.Sprintf("%s cannot complete, because rank %d %s", describe(c.state.Signature), step.Peer, how)})
			return nil
		}
	}
	return nil
}

// absence says how a step's peer has gone, if that leaves the step waiting.
func (c *Comm) absence(caller Caller, step *direct.Step) (how string, stranded error) {
	link := c.collectives.links[step.Peer]
	if step.Relayed {
		if !link.Lock(caller) {
			return "", nil
		}
		defer link.Unlock(caller)
	}
	if link.Gone() && (step.Action == collective.Send || step.Relayed && !link.Relayed.HasParcel() || !step.Relayed && step.Link.Ring.Peek() == nil) {
		return departure(link), nil
	}
	return "", link.Stranded(caller)
}

// callReducer releases the guard. The operation runs unlocked and on copies, so it may call pmr.
func (c *Comm) callReducer(caller Caller) error {
	r, wanted := &c.collectives.run, c.state.Wanted
	bytes := wanted.Count * r.in.ElementBytes
	const alignment = 64
	room := (bytes + alignment - 1) &^ (alignment - 1)
	r.operands = slices.Grow(r.operands[:0], int(2*room))
	in, inout := r.operands[:bytes], r.operands[room:room+bytes]
	copy(in, offheap.Bytes(wanted.Left, bytes))
	copy(inout, offheap.Bytes(wanted.Right, bytes))
	c.guard.Unlock(caller)

	if err := r.reducer.Call(r.reducer, in, inout, wanted.Count); err != nil {
		return c.wrap(fmt.Errorf("%w; the communicator is now revoked", err))
	}
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	defer c.guard.Unlock(caller)
	copy(offheap.Bytes(wanted.To, bytes), inout)
	c.state.EndStep(bytes)
	return nil
}
