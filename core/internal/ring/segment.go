// Package ring is the format of a channel: two segments, each written by one end and only read by
// the other. Providers make each end's segment visible to its peer. The direct entry may use
// everything here that is marked nosplit.
package ring

import (
	"unsafe"

	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
)

const (
	slotCount = 64
	// InlineBytes of payload share a cache line with the frame's sequence number.
	InlineBytes = 40
	lineBytes   = 64
	// BulkBytes is the room for all longer payloads that are on their way.
	BulkBytes = 256 << 10
	// MaxPayload limits one frame.
	MaxPayload = 64 << 10
	// SegmentBytes is the size of the memory that a provider supplies for each end.
	SegmentBytes = unsafe.Sizeof(Segment{})
)

// Kind says what a frame's payload is.
type Kind uint32

// The kinds.
const (
	Data         Kind = iota // the next bytes of a message
	Announcement             // a Remote, from which the receiver reads the whole message
)

// Remote is where an announced message lies in its sender.
type Remote struct {
	Address uintptr
	Region  uint64 // 0, or the shared region that holds the address
	Cheap   bool   // reading beats the ring, even while the sender is there to fill that
}

// Answer is a receiver's reply to an announcement.
type Answer uint32

// The answers.
const (
	Unanswered Answer = iota
	Taken             // the sender's buffer is free
	SendThis          // send this message as data
	SendAll           // and do not announce memory outside shared regions again
)

// Shape packs a frame's kind, element type and payload length.
type Shape uint32

// MakeShape builds a Shape.
//
//go:nosplit
func MakeShape(kind Kind, t element.Type, bytes uintptr) Shape {
	return Shape(kind)<<28 | Shape(t)<<20 | Shape(bytes)
}

// Kind returns the frame's kind.
//
//go:nosplit
func (s Shape) Kind() Kind { return Kind(s >> 28) }

// Element returns the type of the message's elements.
//
//go:nosplit
func (s Shape) Element() element.Type { return element.Type(s >> 20) }

// Bytes returns the payload's length, which a faulty peer cannot push past the segment.
//
//go:nosplit
func (s Shape) Bytes() uintptr { return min(uintptr(s)&(1<<20-1), MaxPayload) }

// Frame is one slot of a ring.
type Frame struct {
	_        offheap.Marker
	sequence uint32
	Shape    Shape
	Total    uint64 // a window's message in bytes, or a collective's count
	Tag      uint64 // a window's opaque element type, or a collective's signature
	inline   [InlineBytes]byte
	_        [lineBytes]byte // processors fetch lines in pairs
}

//go:nosplit
func (f *Frame) payload() uintptr { return uintptr(unsafe.Pointer(f)) + unsafe.Offsetof(f.inline) }

// Has reports whether the frame's envelope is this one.
//
//go:nosplit
func (f *Frame) Has(shape Shape, total, tag uint64) bool {
	return uint64(f.Shape^shape)|(f.Total^total)|(f.Tag^tag) == 0
}

// Envelope is a copy of what a frame says about its payload.
type Envelope struct {
	Shape      Shape
	Total, Tag uint64
}

// Envelope reads the frame's.
//
//go:nosplit
func (f *Frame) Envelope() Envelope { return Envelope{f.Shape, f.Total, f.Tag} }

// Status is what an end tells a peer whose wait has turned slow. Until then the line stays in
// its writer's cache, and keeping it current costs a plain store.
type Status struct {
	Unsent    uint32 // has posted data that found no room
	Receiving uint32 // has a receive that awaits data
	Draining  uint32 // is freeing a send, and asks the peer to take it unmatched
	Closed    uint32 // will neither write nor read again
}

// Segment is all that one end writes: its frames, and its credits for the peer's.
type Segment struct {
	_     offheap.Marker
	bulk  [BulkBytes]byte
	slots [slotCount]Frame

	credits credits
	Status  Status
}

type credits struct {
	takenFrames uint64
	takenBulk   uint64
	answer      Answer
	_           [2*lineBytes - 20]byte
}

// The parts are found by arithmetic. To reach a field so far from its segment's start, the compiler
// would first read that start, which is a line of payload that the other end may be writing.

//go:nosplit
func (s *Segment) at(offset uintptr) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(s), offset) }

// slot visits every slot once in slotCount frames, at no steady stride that a processor would fetch ahead along.
//
//go:nosplit
func (s *Segment) slot(frame uint64) *Frame {
	return (*Frame)(s.at(unsafe.Offsetof(s.slots) + uintptr((frame+22*frame*frame)%slotCount)*unsafe.Sizeof(Frame{})))
}

//go:nosplit
func (s *Segment) payload(offset uint64) uintptr {
	return uintptr(s.at(unsafe.Offsetof(s.bulk) + uintptr(offset)))
}

//go:nosplit
func (s *Segment) taken() *credits { return (*credits)(s.at(unsafe.Offsetof(s.credits))) }

// SegmentAt views SegmentBytes of zeroed, page-aligned memory as a segment.
func SegmentAt(address uintptr) *Segment { return (*Segment)(offheap.At(address)) }
