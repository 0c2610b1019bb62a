package direct

import (
	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/ring"
)

// takeSwiftSteps takes the steps whose message is a whole vector in one frame, and stores none of their operands.
// It stops at any other, and at anything odd, for Advance. It reports false if it has waited in vain.
//
//go:nosplit
func (e *Engine) takeSwiftSteps(t *Thread, owner *Ownership) bool {
	for ; e.step != e.end; e.step += stepBytes {
		step, shape := e.Current(), ring.MakeShape(ring.Data, element.Bytes, e.bytes)
		link := step.Link
		if link == nil || !step.Entire || e.bytes > step.FrameBytes {
			break
		}
		if step.Action == collective.Send {
			if !link.Ring.Put(shape, e.total, e.Signature.Tag, e.buffer(step.Left)) {
				break
			}
			link.Sent.Add(e.bytes)
			continue
		}
		if e.Kernel == 0 && e.bytes != 0 && step.Action == collective.Combine {
			break
		}
		if e.expected.Clear(); e.bytes > ring.InlineBytes {
			e.expected.Add(&link.Ring, e.bytes)
			e.expected.Fetch()
		}
		if e.Program.Synchronizes { // the next such call sends alike
			link.Ring.Anticipate(e.bytes)
		}
		frame := link.Ring.Peek()
		if frame == nil {
			if frame = t.awaitFrame(&link.Ring, owner, &e.expected); frame == nil {
				return false
			}
		}
		if !frame.Has(shape, e.total, e.Signature.Tag) {
			break
		}
		e.buffers[collective.Message] = link.Ring.Payload(frame)
		if to, left := e.buffer(step.To), e.buffer(step.Left); step.Action != collective.Combine {
			offheap.Copy(to, left, e.bytes)
		} else if e.bytes != 0 {
			e.Kernel.Apply(offheap.At(to), offheap.At(left), offheap.At(e.buffer(step.Right)), e.count)
		}
		link.Ring.Release(e.bytes)
		link.Ring.PeerBell().Ring()
	}
	return true
}
