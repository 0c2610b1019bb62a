package direct

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// Outcome is a direct call's answer. The values, like those of Op, are in the C front too.
type Outcome int

// The outcomes. A direct call never fails: it leaves errors to the ordinary entry.
const (
	Done     Outcome = iota
	Declined         // make the same call through the ordinary entry
	Started          // an exchange or a collective has begun; wait for it through the ordinary entry
	NotYet           // a test found nothing
)

// Op selects a call on a window or an exchange.
type Op int

// The calls.
const (
	Init Op = iota
	Post
	PostBytes
	Test
	Wait
	Run
)

// Member is a window of an exchange, with the handle that says whether it still exists.
type Member struct {
	Handle Handle
	Window *Window
}

// Exchange is a list of adjoining Members, the sends first: the receives are queued while those travel.
type Exchange struct {
	Record
	Ownership
	First, End uintptr
	Started    bool
}

const memberBytes = unsafe.Sizeof(Member{})

// longMessage may fill the ring. Its wait must advance other links too, and leaves the direct entry.
const longMessage = ring.BulkBytes / 2

// WindowCall is the direct entry for a window. A halo makes a dozen of these calls, so its tests
// are spelled out: the compiler makes longer code of the same tests in helpers.
//
//go:nosplit
func WindowCall(t *Thread, h Handle, op Op, bytes uintptr) Outcome {
	t.cross()
	w := (*Window)(h.find(WindowKind))
	if w == nil {
		return t.leave(Declined)
	}
	if link := w.Link; link == nil || !link.ownedBy(t) || link.diverted() || !w.is(h) {
		return t.leave(Declined)
	}
	switch {
	case op == Wait:
		if !w.Pending() || (!w.Complete || w.Fault != fault.None) && !w.await(t) {
			return t.leave(Declined)
		}
		w.Collect(Idle)
	case op == Init && w.Phase <= Tested:
		if w.Init(); w.Receives {
			t.watch(w)
		}
	case op == Post && w.Phase == Expecting:
		w.Phase = Posted
	case op == Post && w.Phase != Posted:
		t.post(w)
	case op == PostBytes && w.Phase != Posted && w.HasPrefix(bytes):
		w.Post(bytes)
	case op == Test && w.Pending():
		if outcome := w.test(); outcome != Done {
			return t.leave(outcome)
		}
		w.Collect(Tested)
	default:
		return t.leave(Declined)
	}
	return t.leave(Done)
}

//go:nosplit
func (t *Thread) post(w *Window) {
	switch {
	case !w.Receives:
		w.Post(w.Bytes)
		return
	case w.Phase != Expecting:
		w.Link.expect(w)
		t.watch(w)
	}
	w.Phase = Posted
}

// HasPrefix reports whether a send can be cut to this many bytes.
//
//go:nosplit
func (w *Window) HasPrefix(bytes uintptr) bool {
	size := w.ElementBytes
	return !w.Receives && bytes <= w.Bytes && size != 0 && bytes%size == 0
}

// await spins briefly, and reports whether the window has completed without a fault.
//
//go:nosplit
func (w *Window) await(t *Thread) bool {
	link := w.Link
	if !t.waited {
		t.waited = true
		t.expected.Fetch()
	}
	for polls := 0; !w.Complete; {
		if !w.Receives || link.Sending() || w.Length > longMessage {
			return false
		}
		frame := link.Ring.Peek()
		for ; frame == nil; frame = link.Ring.Peek() {
			if polls++; !link.linger(polls) {
				return false
			}
			t.expected.Fetch()
		}
		if !link.takeWhole(frame) && link.Receive() == NeedsRuntime {
			return false
		}
	}
	return w.Fault == fault.None
}

// test answers NotYet only while there is nothing to do but wait for the peer's own call.
//
//go:nosplit
func (w *Window) test() Outcome {
	link := w.Link
	if !w.Complete && (!w.Receives || link.Sending() || link.Receive() == NeedsRuntime) {
		return Declined
	}
	if w.Succeeded() {
		return Done
	}
	if w.Complete || link.Crowded || link.PeerCanHelp() || atomic.LoadUint32(&link.Ring.PeerStatus().Closed) != 0 {
		return Declined
	}
	return NotYet
}

// ExchangeCall is the direct entry for an exchange: Post, Test, Wait or Run.
//
//go:nosplit
func ExchangeCall(t *Thread, h Handle, op Op, _ uintptr) Outcome {
	t.cross()
	outcome := Declined
	starts := op == Post || op == Run
	if e := (*Exchange)(h.find(ExchangeKind)); e != nil && e.ownedBy(t) && e.is(h) && e.ready(t, starts) {
		if outcome = Done; starts {
			for at := e.First; at != e.End; at += memberBytes {
				t.post(member(at).Window)
			}
			e.Started = true
		}
		if op != Post {
			outcome = e.finish(t, op)
		}
	}
	return t.leave(outcome)
}

//go:nosplit
func member(at uintptr) *Member { return (*Member)(offheap.At(at)) }

//go:nosplit
func (e *Exchange) ready(t *Thread, starts bool) bool {
	for at := e.First; at != e.End; at += memberBytes {
		w := member(at).Window
		if link := w.Link; link == nil || !link.ownedBy(t) || link.diverted() || !w.is(member(at).Handle) || starts && w.Phase == Posted {
			return false
		}
	}
	return starts || e.Started
}

// finish collects the windows only once all are complete.
//
//go:nosplit
func (e *Exchange) finish(t *Thread, op Op) Outcome {
	unfinished := Declined
	if op == Run {
		unfinished = Started
	}
	for at := e.First; at != e.End; at += memberBytes {
		if w := member(at).Window; w.Pending() && !w.Receives && !w.Complete {
			return unfinished
		}
	}
	for at := e.First; at != e.End; at += memberBytes {
		switch w := member(at).Window; {
		case !w.Pending() || w.Succeeded():
		case op == Test:
			if outcome := w.test(); outcome != Done {
				return outcome
			}
		case !w.await(t):
			return unfinished
		}
	}
	for at := e.First; at != e.End; at += memberBytes {
		if w := member(at).Window; w.Pending() {
			w.Collect(Idle)
		}
	}
	e.Started = op == Test
	return Done
}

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
