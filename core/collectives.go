package core

import (
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
)

// What the C ABI needs to make a Collective.
type (
	CollectiveKind = collective.Kind
	FlatCall       = direct.Call
)

// Collective is a call before it is checked.
type Collective struct {
	Kind CollectiveKind
	// In and Out may be nil where this rank does not use them. A broadcast has its array in both.
	// A minloc or a maxloc has its values in In, and its locations in Out.
	In, Out *Array
	Op      Op
	Root    int
	// InCounts and OutCounts are the addresses of a size_t for each rank, or 0.
	InCounts, OutCounts uintptr

	name CollectiveKind // that errors give it
	// A barrier that makes a persistent allreduce signs with that one's elements.
	promised      Type
	promisedCount uintptr
	countsTold    bool // the lists of counts are on every rank, and not only on the root
}

// Reducer is a program's own operation, as pmr_reduce_function. The zero value stands for none.
type Reducer struct {
	// Call sets inout[i] = in[i] op inout[i].
	Call              func(r Reducer, in, inout []byte, count uintptr) error
	Function, Context uintptr
}

// Perform runs a collective.
func (c *Comm) Perform(caller Caller, q Collective, reducer Reducer) error {
	if err := c.checkCall(&q, reducer.Call != nil); err != nil {
		return err
	}
	if q.Kind.Uneven() && q.Kind.Rooted() && c.size > collective.StraightRanks {
		if err := c.tellCounts(caller, &q); err != nil {
			return err
		}
	}
	return c.perform(caller, &q, reducer)
}

// checkCall checks all but the arrays, and settles the operation and the name.
func (c *Comm) checkCall(q *Collective, hasFunction bool) error {
	if q.Root < 0 || q.Root >= c.size {
		return c.fail(fault.Argument, "the root of %v is %d, but the ranks are 0 to %d; pass one of those%s", q.Kind, q.Root, c.size-1, fault.IfAlone(c.size))
	}
	if q.name == 0 {
		q.name = q.Kind
	}
	switch {
	case hasFunction:
		q.Op = collective.Function
	case !q.Kind.Reduces():
		q.Op = collective.NoOp
	case q.Op >= element.OpCount:
		return c.fail(fault.Argument, "unknown %v; pass a pmr_op", q.Op)
	case q.In != nil && q.In.Element.Size() != 0 && !q.In.Element.Has(q.Op):
		return c.fail(fault.Type, "%v elements have no %q; convert them, or pass a function of your own", q.In.Element, q.Op)
	}
	return nil
}

// FlatArrays describes the buffers of a call that has no arrays. The shapes are kept in room.
func (c *Comm) FlatArrays(kind CollectiveKind, call *FlatCall, t Type, room *[4]int64) (in, out Array) {
	describe := func(role collective.Role, address, count, counts uintptr, shape []int64) Array {
		switch shape[0], shape[1] = 1, int64(count); {
		case role != collective.All:
		case !kind.Uneven():
			shape[0] = int64(c.size)
		case counts != 0:
			shape[1] = 0
			for _, count := range c.countsAt(counts) {
				shape[1] = min(shape[1]+int64(min(count, collective.MaxBytes)), collective.MaxBytes)
			}
		}
		return Array{Address: address, Element: t, Shape: shape}
	}
	inRole, outRole := kind.Roles(int(call.Root) == c.rank)
	in, out = describe(inRole, call.In, call.InCount, call.InCounts, room[:2]), describe(outRole, call.Out, call.OutCount, call.OutCounts, room[2:])
	if kind.Locates() {
		out.Element = element.Int64
	}
	return in, out
}

func (c *Comm) countsAt(address uintptr) []uint64 {
	return unsafe.Slice((*uint64)(offheap.At(address)), c.size)
}

// Allreduce combines every rank's in by op, into every rank's out.
func (c *Comm) Allreduce(caller Caller, in, out *Array, op Op) error {
	return c.allreduceFor(caller, collective.Allreduce, in, out, op)
}

var noElements = Array{Shape: []int64{0}}

// Barrier returns once every rank has called it.
func (c *Comm) Barrier(caller Caller) error {
	return c.Perform(caller, Collective{Kind: collective.Barrier}, Reducer{})
}

// allreduceFor is an allreduce that errors name as the call that it serves. Like the C front, it
// first offers plain arrays to the direct entry, whose wait is the keener.
func (c *Comm) allreduceFor(caller Caller, name collective.Kind, in, out *Array, op Op) error {
	if caller.Thread != nil && isFlat(in) && isFlat(out) && in.Element == out.Element {
		call := FlatCall{
			In: in.Address, Out: out.Address, InCount: uintptr(in.Shape[0]), OutCount: uintptr(out.Shape[0]),
			Type: uint32(in.Element), Op: uint32(op),
		}
		switch direct.CollectiveCall(caller.Thread, c.handle, &call, uintptr(name)) {
		case direct.Done:
			return nil
		case direct.Started:
			return c.ResumeCollective(caller)
		}
	}
	return c.Perform(caller, Collective{Kind: collective.Allreduce, name: name, In: in, Out: out, Op: op}, Reducer{})
}

func isFlat(a *Array) bool {
	return len(a.Shape) == 1 && a.Strides == nil && !a.Swapped && a.ElementBytes == 0
}

// allgatherFor is an allgather that errors name as the call that it serves.
func (c *Comm) allgatherFor(caller Caller, name collective.Kind, in, out *Array) error {
	return c.Perform(caller, Collective{Kind: collective.Allgather, name: name, In: in, Out: out}, Reducer{})
}

// perform runs a collective whose call is checked.
func (c *Comm) perform(caller Caller, q *Collective, reducer Reducer) error {
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	c.collectives.noteThread(caller)
	err := c.check(q)
	due := err == nil && c.state.Full() && q.name != collective.Checkpoint
	if err == nil && !due {
		if err = c.begin(caller, q, reducer); err == nil {
			c.collectives.missDeadReceivers()
		}
	}
	c.guard.Unlock(caller)
	switch {
	case err != nil:
		return c.wrap(err)
	case !due:
		return c.finish(caller)
	}
	if err := c.Perform(caller, Collective{Kind: collective.Barrier, name: collective.Checkpoint}, Reducer{}); err != nil {
		return err
	}
	return c.perform(caller, q, reducer)
}

// check sets the arrays and the parts of a collective that could begin now. It sends nothing.
func (c *Comm) check(q *Collective) error {
	k := &c.collectives
	if c.state.Running {
		return fault.New(fault.State, "another collective is running on this communicator; call them one at a time")
	}
	if c.state.Programs == 0 {
		if err := c.prepare(); err != nil {
			return err
		}
	}
	if err := k.setArrays(q, q.Root == c.rank); err != nil || !q.Kind.MovesParts() {
		return err
	}
	return c.arrange(q)
}

// begin starts a collective that check has passed.
func (c *Comm) begin(caller Caller, q *Collective, reducer Reducer) (err error) {
	k := &c.collectives
	c.state.Forget()
	var algorithm collective.Algorithm
	if q.Kind.MovesParts() {
		algorithm = collective.ForParts(q.Kind, uintptr(c.size), c.state.OutParts.Total)
	} else if algorithm = collective.ForVector(q.Kind, k.vectorBytes(), c.state.SliceFrom); reducer.Call != nil && !c.inRankOrder {
		algorithm = algorithm.InRankOrder()
	}
	program := c.state.ProgramSlot(algorithm, uintptr(q.Root))
	if *program == nil {
		if *program, err = k.layOut(caller, algorithm, q.Root); err != nil {
			return err
		}
	}
	if k.reducer = reducer; q.Kind == collective.Barrier {
		k.startBarrier(*program, q)
		return nil
	}
	return k.start(*program, q.name, q.Op, q.Root)
}

// ResumeCollective finishes the collective that the direct entry began.
func (c *Comm) ResumeCollective(caller Caller) error {
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	c.collectives.adopt()
	c.guard.Unlock(caller)
	return c.finish(caller)
}

// finish waits for the running collective. If it gives up, the other ranks are told.
func (c *Comm) finish(caller Caller) error {
	k, limit := &c.collectives, c.limit()
	err := c.session.endpoint.Await(caller, limit, c.crowded, (*collectiveGoal)(c), c.describeCollective)
	if err == nil {
		return nil
	}
	if err = c.giveUp(caller, err, limit); c.guard.Lock(caller) {
		k.abandon(caller)
		k.unstall()
		k.trimCopies()
		c.guard.Unlock(caller)
	}
	return err
}
