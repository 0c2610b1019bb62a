package core

import (
	"fmt"
	"slices"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
)

// run is the collective in progress. A long vector passes through its program a segment at a time.
type run struct {
	in, out   layout.Cursor
	inputCopy offheap.Mapping
	reducer   Reducer
	operands  []byte // copies for the reducer

	program     *direct.Program
	done, bytes uintptr // before the current segment, and in it
	result      uintptr // where the current segment's result forms
	signature   direct.Signature
	awaitedRank int32
	beganDirect bool // the direct entry began the only segment
}

// perform runs a collective from its start.
func (c *Comm) perform(caller Caller, q *request, reducer Reducer) error {
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	err := c.begin(q, reducer)
	c.guard.Unlock(caller)
	if err != nil {
		return c.wrap(err)
	}
	return c.finish(caller)
}

func (c *Comm) begin(q *request, reducer Reducer) error {
	s, r := c.state, &c.collectives.run
	if s.Running {
		return fault.New(fault.State, "another collective is running on this communicator; call them one at a time")
	}
	if s.Whole.First == 0 {
		if err := c.prepare(); err != nil {
			return err
		}
	}
	if err := r.setArrays(q); err != nil {
		return err
	}
	s.Count, s.Element, s.ElementBytes = uint64(r.in.Bytes/r.in.ElementBytes), r.in.Element, uint16(r.in.ElementBytes)
	s.Kind, s.Op = q.kind, q.op
	if q.kind == direct.Allreduce {
		s.Begin(s.KernelFor(s.Element, s.Op))
	} else {
		s.Begin(0)
	}
	r.signature, r.reducer, r.program, r.beganDirect, r.done = s.Signature, reducer, s.ProgramFor(r.in.Bytes), false, 0
	c.beginSegment()
	return nil
}

// ResumeCollective finishes the collective that the direct entry began.
func (c *Comm) ResumeCollective(caller Caller) error {
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	r := &c.collectives.run
	r.signature, r.beganDirect = c.state.Signature, true
	c.guard.Unlock(caller)
	return c.finish(caller)
}

func (c *Comm) beginSegment() {
	k, r := &c.collectives, &c.collectives.run
	size := r.in.ElementBytes
	r.bytes = min(r.in.Bytes-r.done, r.program.SegmentBytes/size*size)
	in := r.in.Address + r.done
	if r.result = r.out.Address + r.done; !r.out.Plain() {
		r.result = k.stage
	}
	if !r.in.Plain() {
		in = k.stage
		r.in.Move(layout.Pack, in, r.bytes)
	}
	c.state.BeginSegment(r.program, in, r.result, r.bytes/size)
}

// endSegment stores a segment's result and begins the next, if there is one.
func (c *Comm) endSegment() direct.Progress {
	r := &c.collectives.run
	if r.beganDirect {
		return direct.Finished
	}
	if c.Size() == 1 && r.signature.Op.Logical() { // no step has turned the values into 0 and 1
		result := offheap.At(r.result)
		reduce.Portable(r.in.Element, element.LogicalOr, result, result, result, r.bytes/r.in.ElementBytes)
	}
	if !r.out.Plain() {
		r.out.Move(layout.Unpack, r.result, r.bytes)
	}
	if r.done += r.bytes; r.done == r.in.Bytes {
		return direct.Finished
	}
	c.beginSegment()
	return direct.Moved
}

// finish waits for the running collective. If it gives up, the other ranks are told.
func (c *Comm) finish(caller Caller) error {
	r, limit := &c.collectives.run, c.limit()
	err := c.session.endpoint.Await(caller, limit, c.crowded, (*collectiveGoal)(c))
	if err != nil {
		what := describe(r.signature)
		if early := c.endedEarly(err, limit, fmt.Sprintf("rank %d in %s", r.awaitedRank, what)); early != nil {
			err = fmt.Errorf("%w; the communicator is now revoked", early)
		}
		if code := fault.Of(err); !c.notice.Load().covers(r.signature.Sequence) && code != fault.Handle {
			c.spread(notice{Sequence: r.signature.Sequence, Code: fault.Revoked,
				Cause: fmt.Sprintf("rank %d gave up %s %s", c.rank, what, reasonToGiveUp(code))})
		}
	}
	r.inputCopy.Unmap()
	if c.guard.Lock(caller) {
		c.state.Running = false
		c.guard.Unlock(caller)
	}
	return err
}

func reasonToGiveUp(code fault.Code) string {
	switch code {
	case fault.Timeout:
		return "at its timeout"
	case fault.Interrupted:
		return "on an interrupt"
	case fault.Callback:
		return "when the function failed"
	}
	return "for want of a resource"
}

func describe(s direct.Signature) string {
	elements := fmt.Sprintf("%d x %v", s.Count, s.Element)
	if s.Element == element.Bytes {
		elements = fmt.Sprintf("%d x %d bytes", s.Count, s.ElementBytes)
	}
	switch s.Kind {
	case direct.Barrier:
		return "a barrier"
	case direct.AllreduceFunction:
		return fmt.Sprintf("an allreduce (a function, %s)", elements)
	}
	return fmt.Sprintf("an allreduce (%v, %s)", s.Op, elements)
}

type collectiveGoal Comm

func (g *collectiveGoal) Poll(caller Caller) (direct.Progress, error) {
	c := (*Comm)(g)
	if !c.guard.Lock(caller) {
		return direct.Stalled, errFreed(c)
	}
	progress, err := c.step()
	if progress == direct.NeedsRuntime {
		return direct.Moved, c.callReducer(caller)
	}
	c.guard.Unlock(caller)
	return progress, err
}

// step answers NeedsRuntime when it is the turn of the program's own operation.
func (c *Comm) step() (direct.Progress, error) {
	s, r := c.state, &c.collectives.run
	if err := c.doomed(s.Sequence); err != nil {
		return direct.Stalled, err
	}
	progress := s.Advance()
	if progress == direct.Finished {
		return c.endSegment(), nil
	}
	r.awaitedRank = s.Current().Peer
	switch wanted := s.Wanted; {
	case progress == direct.Stalled:
		if err := c.collectives.links[r.awaitedRank].Stranded(); err != nil {
			return progress, c.wrap(err)
		}
		c.noticeDepartures()
	case progress == direct.Moved:
	case s.Foreign != nil:
		c.spread(notice{Sequence: s.Sequence, Code: fault.Mismatch, Cause: fmt.Sprintf("rank %d called %s, but rank %d called %s",
			c.rank, describe(s.Signature), r.awaitedRank, describe(direct.SignatureOf(s.Foreign)))})
	case s.Kind == direct.AllreduceFunction:
		return direct.NeedsRuntime, nil
	default:
		reduce.Portable(s.Element, s.Op, offheap.At(wanted.To), offheap.At(wanted.Left), offheap.At(wanted.Right), wanted.Count)
		s.EndStep(wanted.Count * uintptr(s.ElementBytes))
	}
	return min(progress, direct.Moved), c.doomed(s.Sequence)
}

// noticeDepartures looks at every partner that the segment still needs, not only the awaited one.
func (c *Comm) noticeDepartures() {
	steps := c.state.Remaining()
	for i := range steps {
		step := &steps[i]
		if step.Link == nil || step.Action == collective.Send && i > 0 {
			continue
		}
		link := c.collectives.links[step.Peer]
		if link.Gone() && (step.Action == collective.Send || step.Link.Ring.Peek() == nil) {
			c.session.endpoint.Node.CatchUp() // its own notice may explain why it left, and then stands
			c.spread(notice{Sequence: c.state.Sequence, Code: fault.PeerFailed, Ranks: []int{int(step.Peer)},
				Cause: fmt.Sprintf("%s cannot complete, because rank %d %s", describe(c.state.Signature), step.Peer, departure(link))})
			return
		}
	}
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
