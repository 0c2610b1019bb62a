package direct

import (
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
	"pmr/core/internal/ring"
)

// Step is a step of a schedule, with the link to its peer.
type Step struct {
	collective.Step
	Link *Link // nil if there is no peer, or if Relayed
	// Relayed says that the peer is behind a wire. Advance stops there, and its caller moves the message.
	Relayed bool
}

// Program is a schedule laid out as adjoining Steps.
type Program struct {
	First, End uintptr
	// SegmentBytes is the longest vector that one run takes, so that each message is one frame.
	SegmentBytes uintptr
}

// CollectiveKind tells collectives apart in a signature.
type CollectiveKind uint8

// The kinds.
const (
	Barrier CollectiveKind = iota + 1
	Allreduce
	AllreduceFunction
)

// Signature is what all ranks must agree on. Every message of the collective carries it.
type Signature struct {
	Count        uint64
	Sequence     uint32
	ElementBytes uint16
	Kind         CollectiveKind
	Op           element.Op
	Element      element.Type
}

//go:nosplit
func (s *Signature) tag() uint64 {
	return uint64(s.Sequence) | uint64(s.ElementBytes)<<32 | uint64(s.Kind)<<48 | uint64(s.Op)<<56
}

// Envelope returns what each message carries, but for its length.
func (s *Signature) Envelope() ring.Envelope {
	return ring.Envelope{Shape: ring.MakeShape(ring.Data, s.Element, 0), Total: s.Count, Tag: s.tag()}
}

// SignatureOf reads a message's signature.
func SignatureOf(envelope ring.Envelope) Signature {
	tag := envelope.Tag
	return Signature{
		Count: envelope.Total, Element: envelope.Shape.Element(), Sequence: uint32(tag),
		ElementBytes: uint16(tag >> 32), Kind: CollectiveKind(tag >> 48), Op: element.Op(tag >> 56),
	}
}

// Operands describe a Combine step that has no kernel.
type Operands struct{ To, Left, Right, Count uintptr }

// Comm is a communicator's state, and runs its collectives. They reduce straight out of the rings
// of links that nothing else uses, so the communicator's owner owns those too.
type Comm struct {
	Record
	Ownership
	Rank, Size int32

	Whole, Sliced Program
	SliceFrom     uintptr // vectors of at least this many bytes take the Sliced program
	Running       bool
	Portable      bool // use no vector kernels

	Signature
	// Foreign is the message, from the current step's peer, that stopped Advance by its signature.
	Foreign *ring.Frame
	// Wanted is the step that stopped Advance otherwise.
	Wanted Operands

	kernel    reduce.Kernel
	buffers   [collective.Message + 1]uintptr
	step, end uintptr
	count     uintptr // elements in this segment
	supplied  bool    // the current step is Relayed, and its message is in buffers
	expected  ring.Watchlist
}

// SetScratch gives the programs room for one segment.
func (c *Comm) SetScratch(address uintptr) { c.buffers[collective.Scratch] = address }

// KernelFor returns the kernel of a reduction, or 0 if the ordinary entry must do its arithmetic.
//
//go:nosplit
func (c *Comm) KernelFor(t element.Type, op element.Op) reduce.Kernel {
	if c.Portable {
		return 0
	}
	return reduce.Vector(t, op)
}

// Begin starts a collective, once the Signature but for its Sequence is set.
//
//go:nosplit
func (c *Comm) Begin(kernel reduce.Kernel) {
	c.Sequence++
	c.Running, c.kernel, c.Foreign, c.supplied = true, kernel, nil, false
}

// ProgramFor returns the program for a vector of this many bytes.
//
//go:nosplit
func (c *Comm) ProgramFor(bytes uintptr) *Program {
	if bytes >= c.SliceFrom {
		return &c.Sliced
	}
	return &c.Whole
}

// BeginSegment starts a program on count adjoining elements.
//
//go:nosplit
func (c *Comm) BeginSegment(program *Program, in, out, count uintptr) {
	c.step, c.end, c.count = program.First, program.End, count
	c.buffers[collective.Input], c.buffers[collective.Output] = in, out
}

// Current returns the step at which Advance stopped short of Finished.
//
//go:nosplit
func (c *Comm) Current() *Step { return (*Step)(offheap.At(c.step)) }

// Remaining returns the segment's steps from the current one on.
func (c *Comm) Remaining() []Step {
	return unsafe.Slice(c.Current(), (c.end-c.step)/unsafe.Sizeof(Step{}))
}

// Operand returns the memory that the current step would send. Its length is that of the step's message.
func (c *Comm) Operand() (address, bytes uintptr) {
	step := c.Current()
	first, n := step.Span.Bounds(c.count)
	return c.buffer(step.Left) + first*uintptr(c.ElementBytes), n * uintptr(c.ElementBytes)
}

// Supply gives the current step, which is Relayed, its message.
func (c *Comm) Supply(payload uintptr) {
	first, _ := c.Current().Span.Bounds(c.count)
	c.buffers[collective.Message], c.supplied = payload-first*uintptr(c.ElementBytes), true
}

// Advance runs the segment's steps until one cannot be taken.
//
//go:nosplit
func (c *Comm) Advance() Progress {
	progress := Stalled
	for ; c.step != c.end; progress = Moved {
		step := c.Current()
		if step.Relayed && !c.supplied {
			return progress
		}
		first, n := step.Span.Bounds(c.count)
		offset, bytes := first*uintptr(c.ElementBytes), n*uintptr(c.ElementBytes)
		left := c.buffer(step.Left) + offset
		if step.Action == collective.Send {
			if !step.Link.Ring.Put(ring.MakeShape(ring.Data, c.Element, bytes), c.Count, c.tag(), left) {
				return progress
			}
			c.step += unsafe.Sizeof(Step{})
			continue
		}
		to, right := c.buffer(step.To)+offset, c.buffer(step.Right)+offset
		if step.Link != nil {
			c.expected.Clear()
			c.expected.Add(&step.Link.Ring, bytes)
			c.expected.Fetch()
			frame := step.Link.Ring.Peek()
			if frame == nil {
				return progress
			}
			if frame.Tag != c.tag() || frame.Total != c.Count || frame.Shape != ring.MakeShape(ring.Data, c.Element, bytes) {
				c.Foreign = frame
				return NeedsRuntime
			}
			if payload := step.Link.Ring.Payload(frame); step.Left == collective.Message {
				left = payload
			} else {
				right = payload
			}
		}
		switch {
		case n == 0:
		case step.Action == collective.Copy:
			offheap.Copy(to, left, bytes)
		case c.kernel != 0:
			c.kernel.Apply(offheap.At(to), offheap.At(left), offheap.At(right), n)
		default:
			c.Wanted = Operands{to, left, right, n}
			return NeedsRuntime
		}
		c.EndStep(bytes)
	}
	return Finished
}

//go:nosplit
func (c *Comm) buffer(b collective.Buffer) uintptr {
	return c.buffers[b%collective.Buffer(len(c.buffers))]
}

// EndStep passes a Copy or Combine of this many bytes, and releases its message; or a Relayed Send.
//
//go:nosplit
func (c *Comm) EndStep(bytes uintptr) {
	if link := c.Current().Link; link != nil {
		link.Ring.Release(bytes)
		link.Ring.PeerBell().Ring()
	}
	c.step, c.supplied = c.step+unsafe.Sizeof(Step{}), false
}
