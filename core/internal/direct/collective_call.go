package direct

import (
	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Reduction holds the arguments of pmr_allreduce, as the C front lays them out.
type Reduction struct {
	_        offheap.Marker
	In, Out  uintptr
	Count    uintptr
	Type, Op uint32
}

// CollectiveCall is the direct entry for an allreduce, or for a barrier if r is nil.
//
//go:nosplit
func CollectiveCall(t *Thread, h Handle, r *Reduction, _ uintptr) Outcome {
	t.cross()
	outcome := Declined
	if c := (*Comm)(h.find(CommKind)); c != nil && c.ownedBy(t) && !c.diverted() && c.is(h) && !c.Running && c.start(r) {
		progress := c.Advance()
		for polls := 0; progress < NeedsRuntime && c.linger(polls); polls++ {
			c.expected.Fetch()
			if step := c.Current(); step.Action == collective.Send || step.Link.Ring.Peek() != nil {
				progress = c.Advance()
			}
		}
		if outcome = Started; progress == Finished {
			outcome, c.Running = Done, false
		}
	}
	return t.leave(outcome)
}

// start begins a collective that is valid, has a kernel and fits one segment.
//
//go:nosplit
func (c *Comm) start(r *Reduction) bool {
	if c.Whole.First == 0 {
		return false
	}
	if r == nil {
		c.Count, c.ElementBytes, c.Kind, c.Op, c.Element = 0, 1, Barrier, 0, element.Bytes
		c.Begin(0)
		c.BeginSegment(&c.Whole, 0, 0, 0)
		return true
	}
	t, op := r.Type, r.Op
	if t >= uint32(element.TypeCount) || op >= uint32(element.OpCount) || r.In == 0 || r.Out == 0 || r.Count > ring.BulkBytes {
		return false
	}
	kernel, size := c.KernelFor(element.Type(t), element.Op(op)), element.Type(t).Size()
	bytes := r.Count * size
	program := c.ProgramFor(bytes)
	overlaps := r.In != r.Out && r.In < r.Out+bytes && r.Out < r.In+bytes
	if kernel == 0 || bytes > program.SegmentBytes || overlaps || c.Size == 1 && element.Op(op).Logical() {
		return false
	}
	c.Count, c.ElementBytes, c.Kind, c.Op, c.Element = uint64(r.Count), uint16(size), Allreduce, element.Op(op), element.Type(t)
	c.Begin(kernel)
	c.BeginSegment(program, r.In, r.Out, r.Count)
	return true
}

// QueryCall is the direct entry for a communicator's size or rank. It gives -1 for a bad handle.
//
//go:nosplit
func QueryCall(_ *Thread, h Handle, wantsSize, _ uintptr) int {
	c := (*Comm)(h.find(CommKind))
	switch {
	case c == nil || !c.is(h):
		return -1
	case wantsSize != 0:
		return int(c.Size)
	}
	return int(c.Rank)
}
