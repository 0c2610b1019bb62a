package core

import (
	"fmt"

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
	stage       uintptr // that program's
	agreeing    bool    // it has yet to begin; see beginOrdered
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
	err := c.begin(caller, q, reducer)
	c.guard.Unlock(caller)
	if err != nil {
		return c.wrap(err)
	}
	return c.finish(caller)
}

func (c *Comm) begin(caller Caller, q *request, reducer Reducer) (err error) {
	s, k, r := c.state, &c.collectives, &c.collectives.run
	if s.Running {
		return fault.New(fault.State, "another collective is running on this communicator; call them one at a time")
	}
	if s.Whole.First == 0 {
		if err := c.prepare(caller); err != nil {
			return err
		}
	}
	ordered := q.kind == direct.AllreduceFunction && !c.inRankOrder
	if ordered && k.ordered.stage == 0 {
		if k.ordered, err = c.layOut(caller, collective.Flat(c.Size()), ringBytes); err != nil {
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
	if r.stage, r.agreeing = k.placed.stage, ordered; ordered {
		s.BeginSegment(&s.Whole, 0, 0, 0)
	} else {
		c.beginSegment()
	}
	return nil
}

// beginOrdered follows an empty run of the usual program, in which ranks that disagree find out.
func (c *Comm) beginOrdered() {
	p, r := &c.collectives.ordered, &c.collectives.run
	if r.agreeing, r.stage, r.program = false, p.stage, &p.whole; r.in.Bytes >= c.state.SliceFrom {
		r.program = &p.sliced
	}
	c.state.SetScratch(p.memory.Address)
	c.beginSegment()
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
	r := &c.collectives.run
	size := r.in.ElementBytes
	r.bytes = min(r.in.Bytes-r.done, r.program.SegmentBytes/size*size)
	in := r.in.Address + r.done
	if r.result = r.out.Address + r.done; !r.out.Plain() {
		r.result = r.stage
	}
	if !r.in.Plain() {
		in = r.stage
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
	if r.agreeing {
		c.beginOrdered()
		return direct.Moved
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
		c.session.endpoint.PushMail(caller)
	}
	if c.guard.Lock(caller) {
		if err != nil {
			c.recallParcels(caller)
		}
		c.state.Running = false
		c.state.SetScratch(c.collectives.placed.memory.Address)
		c.guard.Unlock(caller)
	}
	r.inputCopy.Unmap()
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
