// Package collective describes collective operations as plain data: for one rank, a list
// of steps that an executor runs in order. It does no I/O and knows no element types.
//
// The executor provides an ordered channel from each rank to each of its partners. A Send
// copies its data at once, or waits for room; room for one message is enough, however many
// schedules run back to back. A step whose span holds no elements still sends or consumes
// its message.
package collective

// Buffer names an operand of a step. Input, Output and Scratch are each as long as the
// vector, and a Span indexes all three alike.
type Buffer uint8

const (
	// Input is never written through this name, but may be the same memory as Output.
	Input Buffer = iota
	// Output holds partial results, and the result after the last step.
	Output
	// Scratch is written before it is read.
	Scratch
	// Message is the next message from Step.Peer, read in place and consumed by the step.
	// It holds only the elements of the step's span.
	Message
)

// Action is what a step does.
type Action uint8

const (
	// Send sends Left to Peer.
	Send Action = iota
	// Copy sets To = Left.
	Copy
	// Combine sets To = Left op Right. Left comes before Right in the placement's order, and
	// To may be either of them.
	Combine
)

// NoPeer is the Peer of a step that neither sends nor consumes a message.
const NoPeer = -1

// Step is one action on one span. At most one operand is Message.
// It holds no pointers, so it can be copied off the Go heap.
type Step struct {
	Action          Action
	To, Left, Right Buffer
	Peer            int32
	Span            Span
}

// Schedule is one rank's part in a collective.
type Schedule struct {
	Steps []Step
	// Spread is the same on every rank. No rank's message inside a host has more elements than
	// count/Spread, rounded up (one more if count exceeds 2^29). It is 0 if there are several
	// hosts and each has one rank.
	Spread int
	// FarSpread is the same for messages between hosts. It is 0 if there is one host.
	FarSpread int
}

// Span is a part of a vector of any length, in units of 1/2^32 of the vector.
type Span struct{ Lo, Hi uint64 }

// Entire is the span of the whole vector.
var Entire = Span{0, 1 << 32}

// Bounds returns the first of the span's elements and their number, in a vector of
// count < 2^31 elements.
//
//go:nosplit
func (s Span) Bounds(count uintptr) (first, n uintptr) {
	first = uintptr(uint64(count) * s.Lo >> 32)
	return first, uintptr(uint64(count)*s.Hi>>32) - first
}

// slice returns one of several equal parts of s. The cuts round up because Bounds rounds
// down: a count that parts divides is then cut evenly.
func (s Span) slice(index, parts int) Span {
	cut := func(i int) uint64 {
		return s.Lo + ((s.Hi-s.Lo)*uint64(i)+uint64(parts)-1)/uint64(parts)
	}
	return Span{cut(index), cut(index + 1)}
}
