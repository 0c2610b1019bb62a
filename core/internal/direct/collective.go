package direct

import (
	"math/bits"
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
	"pmr/core/internal/ring"
)

// Operands are the addresses that a step works on, and the length of its next message.
type Operands struct{ To, Left, Right, Bytes uintptr }

// Engine runs one collective at a time. It reduces straight out of the rings of links that nothing
// else uses, so the engine's owner owns those too.
type Engine struct {
	Running bool
	// PastCache has the copies to the output bypass the cache. Whoever sets it clears it.
	PastCache bool

	// These four are set before Begin. Without a kernel, Advance leaves each Combine to its caller.
	Element      element.Type
	Op           element.Op
	ElementBytes uintptr
	Kernel       reduce.Kernel

	Program   *Program
	Signature collective.Signature
	// Foreign is the message, from the current step's peer, that stopped Advance by its signature.
	// No collective can follow it.
	Foreign *ring.Frame
	// Operands are those of the step that stopped Advance.
	Operands
	// Stage has room for a segment that is not in its packed form.
	Stage uintptr

	kind      collective.Kind
	loaded    bool // Operands are the current step's
	supplied  bool // the current step is Relayed, and has its message
	buffers   [collective.Message + 1]uintptr
	step, end uintptr
	count     uintptr // a vector's elements in this segment
	bytes     uintptr // and their size
	rest      uintptr // bytes of the current step, its next message included
	total     uint64  // what its messages carry of the signature
	expected  ring.Watchlist

	locating
	InParts, OutParts Parts
	offset            uintptr // of this segment in each part

	collective.History
}

// locating is a segment of a minloc or a maxloc, whose pairs are in the stage.
type locating struct {
	order             reduce.Order
	values, locations uintptr
}

// SetScratch gives the programs room for one segment, or for all parts if they take them whole.
func (e *Engine) SetScratch(address uintptr) { e.buffers[collective.Scratch] = address }

// Begin starts a collective of some kind, which errors will call by a name.
//
//go:nosplit
func (e *Engine) Begin(program *Program, kind, name collective.Kind, count uintptr, root uint32) {
	e.Signature = collective.Sign(name, e.Op, e.Element, e.ElementBytes, count, root)
	e.Program, e.kind, e.total, e.Running = program, kind, e.Signature.Total, true
	e.Add(&e.Signature)
}

// End follows the last segment.
//
//go:nosplit
func (e *Engine) End() {
	if e.Running = false; e.Program.Synchronizes {
		e.Agree()
	}
}

// BeginSegment starts the program on count adjoining elements of a vector.
//
//go:nosplit
func (e *Engine) BeginSegment(in, out, count uintptr) {
	e.step, e.end, e.loaded = e.Program.First, e.Program.End, false
	e.count, e.bytes = count, count*e.ElementBytes
	e.buffers[collective.Input], e.buffers[collective.Output] = in, out
}

// BeginPairs is BeginSegment for a minloc or a maxloc.
//
//go:nosplit
func (e *Engine) BeginPairs(values, locations, count uintptr) {
	e.values, e.locations = values, locations
	e.order.Set(e.Element, e.kind == collective.Maxloc)
	e.order.Pack(e.Stage, values, locations, count)
	e.BeginSegment(e.Stage, e.Stage, count)
}

// Current returns the step at which Advance stopped short of Finished.
//
//go:nosplit
func (e *Engine) Current() *Step { return (*Step)(offheap.At(e.step)) }

// Remaining returns the segment's steps from the current one on.
func (e *Engine) Remaining() []Step { return unsafe.Slice(e.Current(), (e.end-e.step)/stepBytes) }

// Envelope returns what the current step's message carries, but for its length.
func (e *Engine) Envelope() ring.Envelope { return ring.Envelope{Total: e.total, Tag: e.Signature.Tag} }

// Supply gives the current step, which is Relayed, its message.
func (e *Engine) Supply(payload uintptr) {
	e.useMessage(e.Current(), payload)
	e.supplied = true
}

//go:nosplit
func (e *Engine) useMessage(step *Step, payload uintptr) {
	if step.Left == collective.Message {
		e.Left = payload
	} else {
		e.Right = payload
	}
}

// Advance runs the segment's steps until one cannot be taken. The plainest case of each stage makes no call.
//
//go:nosplit
func (e *Engine) Advance() Progress {
	for progress := Stalled; e.step != e.end; progress = Moved {
		step := e.Current()
		if !e.loaded {
			if step.Entire && e.bytes <= step.FrameBytes {
				e.To, e.Left, e.Right = e.buffer(step.To), e.buffer(step.Left), e.buffer(step.Right)
				e.Bytes, e.rest = e.bytes, e.bytes
			} else if !e.load(step) {
				e.step += stepBytes
				continue
			}
			if e.loaded = true; step.Link != nil && step.Action != collective.Send {
				e.expected.Clear()
				e.expected.Add(&step.Link.Ring, e.Bytes)
				if e.expected.Fetch(); e.Program.Synchronizes { // the next such call sends alike
					step.Link.Ring.Anticipate(e.Bytes)
				}
			}
		}
		link, shape := step.Link, ring.MakeShape(ring.Data, element.Bytes, e.Bytes)
		if link == nil {
			if step.Relayed && !e.supplied {
				return progress
			}
			e.supplied = false
		} else if step.Action == collective.Send {
			if !link.Ring.Put(shape, e.total, e.Signature.Tag, e.Left) {
				return progress
			}
			link.Sent.Add(e.Bytes)
			e.pass()
			continue
		} else if frame := link.Ring.Peek(); frame == nil {
			return progress
		} else if frame.Tag != e.Signature.Tag || frame.Total != e.total || frame.Shape != shape {
			e.Foreign = frame
			return NeedsRuntime
		} else {
			e.useMessage(step, link.Ring.Payload(frame))
		}
		switch {
		case e.Bytes == 0:
		case step.Action == collective.Combine && e.Kernel != 0: // whose elements' size is a power of two
			e.Kernel.Apply(offheap.At(e.To), offheap.At(e.Left), offheap.At(e.Right), e.Bytes>>(bits.TrailingZeros64(uint64(e.ElementBytes))%64))
		case !e.compute(step):
			return NeedsRuntime
		}
		if link != nil {
			link.Ring.Release(e.Bytes)
			link.Ring.PeerBell().Ring()
		}
		e.pass()
	}
	if e.kind.Locates() {
		e.order.Unpack(e.Stage, e.values, e.locations, e.count)
	}
	return Finished
}

// load finds a step's operands, and reports whether it has a share in this segment.
//
//go:nosplit
func (e *Engine) load(step *Step) bool {
	if e.Program.Form == collective.Vector {
		first, n := step.Span.Bounds(e.count)
		offset := first * e.ElementBytes
		e.To, e.Left, e.Right = e.buffer(step.To)+offset, e.buffer(step.Left)+offset, e.buffer(step.Right)+offset
		e.rest = n * e.ElementBytes
	} else if !e.loadParts(step) {
		return false
	}
	e.cut(step)
	return true
}

//go:nosplit
func (e *Engine) buffer(b collective.Buffer) uintptr {
	return e.buffers[b%collective.Buffer(len(e.buffers))]
}

//go:nosplit
func (e *Engine) cut(step *Step) {
	e.Bytes = e.rest
	if size := e.ElementBytes; e.rest > step.FrameBytes && size != 0 {
		e.Bytes = step.FrameBytes - step.FrameBytes%size
	}
}

// compute does a step that needs no kernel, and reports whether it is one.
//
//go:nosplit
func (e *Engine) compute(step *Step) bool {
	switch {
	case step.Action == collective.Neutral:
		e.fillNeutral()
	case step.Action == collective.Combine && e.kind.Locates():
		reduce.LowerPairs(e.To, e.Left, e.Right, e.Bytes/reduce.PairBytes)
	case step.Action == collective.Combine:
		return false
	case e.To == e.Left:
	case e.PastCache && step.To == collective.Output:
		ring.CopyPastCache(e.To, e.Left, e.Bytes)
	default:
		offheap.Copy(e.To, e.Left, e.Bytes)
	}
	return true
}

// fillNeutral repeats its first page past the cache, which spares a long output the loading of its lines.
//
//go:nosplit
func (e *Engine) fillNeutral() {
	page := e.Bytes
	if e.PastCache {
		page = min(page, 4<<10)
	}
	reduce.Neutral(e.Element, e.Op, e.To, page)
	for filled := page; filled < e.Bytes; filled += page {
		ring.CopyPastCache(e.To+filled, e.To, min(page, e.Bytes-filled))
	}
}

// EndStep passes a step's operands and releases its message. That of a Relayed Send has left.
//
//go:nosplit
func (e *Engine) EndStep() {
	if link := e.Current().Link; link != nil {
		link.Ring.Release(e.Bytes)
		link.Ring.PeerBell().Ring()
	}
	e.supplied = false
	e.pass()
}

//go:nosplit
func (e *Engine) pass() {
	if e.rest != e.Bytes {
		e.nextFrame()
		return
	}
	e.step += stepBytes
	e.loaded = false
}

//go:nosplit
func (e *Engine) nextFrame() {
	e.rest -= e.Bytes
	e.To, e.Left, e.Right = e.To+e.Bytes, e.Left+e.Bytes, e.Right+e.Bytes
	e.cut(e.Current())
}

// spin is Advance with a wait of some tens of microseconds, for a program that has no wire.
//
//go:nosplit
func (e *Engine) spin(t *Thread, owner *Ownership) Progress {
	if !e.loaded && !e.kind.Locates() {
		if !e.takeSwiftSteps(t, owner) {
			return Stalled
		}
		if e.step == e.end {
			return Finished
		}
	}
	progress := e.Advance()
	for polls := 0; progress < NeedsRuntime && t.linger(owner, polls); polls++ {
		e.expected.Fetch()
		if step := e.Current(); step.Action == collective.Send || step.Link.Ring.Peek() != nil {
			t.Waiting.Stop()
			progress = e.Advance()
		}
	}
	return progress
}
