package ring

import (
	"sync/atomic"
	"unsafe"

	"pmr/core/internal/offheap"
)

// firstSequence is just short of the wrap-around, so that every long test crosses it.
const firstSequence = 1<<32 - 1000

// Until the peer's segment arrives these stand in for it: no frames, no credits, nobody asleep.
var (
	absentSegment Segment
	absentBell    Bell
)

// Pair is one end's view of a channel. One thread at a time may use it, Attach aside.
type Pair struct {
	_      offheap.Marker
	out    *Segment
	status *Status
	in     uintptr // *Segment
	bell   uintptr // *Bell

	sentFrames, sentBulk   uint64
	frameLimit, bulkLimit  uint64 // from the credits as last read
	takenFrames, takenBulk uint64
	span                   uint64 // the part of the bulk that payloads use

	stores storeChoice

	// Void marks a channel to the null rank, which carries no frames.
	Void bool

	unread Status // of a pair with no segment
}

// Open sets the segment that this end writes. Frames may be sent at once.
func (p *Pair) Open(out *Segment) {
	p.out, p.status = out, &out.Status
	p.frameLimit, p.bulkLimit, p.span = slotCount, BulkBytes, BulkBytes
	p.Attach(&absentSegment, &absentBell)
}

// Confine keeps payloads to so many bytes of both segments, so that the other pages are never
// touched. That must be twice the longest to come. Both ends do so between the same two frames.
func (p *Pair) Confine(bytes uintptr) { p.span = uint64(min(bytes, BulkBytes)) }

// OpenUnused opens a pair whose messages take another way, so that its status can still be set.
func (p *Pair) OpenUnused() {
	p.Open(&absentSegment)
	p.status = &p.unread
}

// OpenVoid opens a channel to the null rank.
func (p *Pair) OpenVoid() {
	p.OpenUnused()
	p.Void = true
}

// Attach sets the peer's segment and its process's bell, while the pair may be in use.
func (p *Pair) Attach(in *Segment, bell *Bell) {
	atomic.StoreUintptr(&p.bell, uintptr(unsafe.Pointer(bell)))
	atomic.StoreUintptr(&p.in, uintptr(unsafe.Pointer(in)))
}

//go:nosplit
func (p *Pair) peer() *Segment { return (*Segment)(offheap.At(atomic.LoadUintptr(&p.in))) }

// Attached reports whether the peer's segment has arrived.
func (p *Pair) Attached() bool { return p.peer() != &absentSegment }

// PeerBell returns the bell of the peer's process.
//
//go:nosplit
func (p *Pair) PeerBell() *Bell { return (*Bell)(offheap.At(atomic.LoadUintptr(&p.bell))) }

// Status returns this end's status, to be written.
//
//go:nosplit
func (p *Pair) Status() *Status { return p.status }

// PeerStatus returns the peer's status, to be read atomically.
//
//go:nosplit
func (p *Pair) PeerStatus() *Status { return &p.peer().Status }

// Traffic counts the frames sent and taken.
func (p *Pair) Traffic() uint64 { return p.sentFrames + p.takenFrames }

// place returns where a payload goes, given the bulk bytes used before it, and the bytes used
// after it. A payload begins on a cache line and never wraps; both ends apply the same rule.
// Each lies below the one before: a reader's processor fetches ahead upwards, and would take
// away the lines that the sender has claimed for the next.
//
//go:nosplit
func (p *Pair) place(used uint64, bytes uintptr) (offset, after uint64) {
	size := (uint64(bytes) + lineBytes - 1) &^ (lineBytes - 1)
	depth := used%BulkBytes + size
	if depth > p.span {
		used, depth = used+BulkBytes-used%BulkBytes, size
	}
	return BulkBytes - depth, used + size
}

// Reserve returns where to write the next frame's payload, or 0 if there is no room.
// Publish must follow. Credits are read only when those last seen have run out.
//
//go:nosplit
func (p *Pair) Reserve(bytes uintptr) uintptr {
	if p.sentFrames == p.frameLimit {
		if p.frameLimit = atomic.LoadUint64(&p.peer().taken().takenFrames) + slotCount; p.sentFrames == p.frameLimit {
			return 0
		}
	}
	if bytes <= InlineBytes {
		return p.out.slot(p.sentFrames).payload()
	}
	offset, after := p.place(p.sentBulk, bytes)
	if after > p.bulkLimit {
		if p.bulkLimit = atomic.LoadUint64(&p.peer().taken().takenBulk) + BulkBytes; after > p.bulkLimit {
			return 0
		}
	}
	p.sentBulk = after
	return p.out.payload(offset)
}

// Publish sends the frame that was reserved, and rings the peer.
//
//go:nosplit
func (p *Pair) Publish(shape Shape, total, tag uint64) {
	p.stamp(p.out.slot(p.sentFrames), shape, total, tag)
	p.PeerBell().Ring()
}

//go:nosplit
func (p *Pair) stamp(frame *Frame, shape Shape, total, tag uint64) {
	number := p.sentFrames
	frame.Shape, frame.Total, frame.Tag = shape, total, tag
	offheap.Publish32(&frame.sequence, uint32(number)+firstSequence) // last: it vouches for the rest
	p.sentFrames = number + 1
}

// Put sends a frame with a copy of its payload and rings the peer, or reports that there is no room.
//
//go:nosplit
func (p *Pair) Put(shape Shape, total, tag uint64, from uintptr) bool {
	bytes := shape.Bytes()
	if p.sentFrames == p.frameLimit {
		return p.reserveAndPut(shape, total, tag, from)
	}
	if inWords(bytes) {
		frame := p.out.slot(p.sentFrames)
		copyWords(frame.payload(), from, bytes)
		p.stamp(frame, shape, total, tag)
		p.PeerBell().Ring()
		return true
	}
	offset, after := p.place(p.sentBulk, bytes)
	if bytes <= InlineBytes || bytes >= bypassFrom || after > p.bulkLimit {
		return p.reserveAndPut(shape, total, tag, from)
	}
	p.sentBulk = after
	offheap.Copy(p.out.payload(offset), from, bytes)
	p.stamp(p.out.slot(p.sentFrames), shape, total, tag)
	p.PeerBell().Ring()
	return true
}

//go:nosplit
func (p *Pair) reserveAndPut(shape Shape, total, tag uint64, from uintptr) bool {
	bytes := shape.Bytes()
	payload := p.Reserve(bytes)
	switch {
	case payload == 0:
		return false
	case bytes < bypassFrom:
		offheap.Copy(payload, from, bytes)
	default:
		p.stores.fill(payload, from, bytes)
	}
	p.stamp(p.out.slot(p.sentFrames), shape, total, tag)
	p.PeerBell().Ring()
	return true
}

// Take copies the payload of the frame that Peek gave, releases it and rings the peer, which may
// be asleep for want of room.
//
//go:nosplit
func (p *Pair) Take(frame *Frame, to, bytes uintptr) {
	if bytes > InlineBytes {
		offset, after := p.place(p.takenBulk, bytes)
		p.takenBulk = after
		offheap.Copy(to, p.peer().payload(offset), bytes)
		offheap.Publish64(&p.out.taken().takenBulk, p.takenBulk)
	} else if inWords(bytes) {
		copyWords(to, frame.payload(), bytes)
	} else {
		offheap.Copy(to, frame.payload(), bytes)
	}
	p.releaseSlot()
	p.PeerBell().Ring()
}

// inWords picks the payloads for which a call to copy them would cost more than the copying.
//
//go:nosplit
func inWords(bytes uintptr) bool { return bytes <= InlineBytes && bytes%8 == 0 }

//go:nosplit
func copyWords(to, from, bytes uintptr) {
	for i := uintptr(0); i < bytes; i += 8 {
		*(*uint64)(unsafe.Add(offheap.At(to), i)) = *(*uint64)(unsafe.Add(offheap.At(from), i))
	}
}

// Peek returns the peer's next frame, or nil.
//
//go:nosplit
func (p *Pair) Peek() *Frame {
	frame := p.peer().slot(p.takenFrames)
	if atomic.LoadUint32(&frame.sequence) != uint32(p.takenFrames)+firstSequence {
		return nil
	}
	return frame
}

// Payload returns the address of the payload of the frame that Peek gave.
//
//go:nosplit
func (p *Pair) Payload(frame *Frame) uintptr {
	bytes := frame.Shape.Bytes()
	if bytes <= InlineBytes {
		return frame.payload()
	}
	offset, _ := p.place(p.takenBulk, bytes)
	return p.peer().payload(offset)
}

// Release returns the room of the frame that Peek gave, whose payload had this length.
//
//go:nosplit
func (p *Pair) Release(bytes uintptr) {
	if bytes > InlineBytes {
		_, p.takenBulk = p.place(p.takenBulk, bytes)
		offheap.Publish64(&p.out.taken().takenBulk, p.takenBulk)
	}
	p.releaseSlot()
}

//go:nosplit
func (p *Pair) releaseSlot() {
	p.takenFrames++
	offheap.Publish64(&p.out.taken().takenFrames, p.takenFrames)
}

// Reply releases the announcement that Peek gave.
func (p *Pair) Reply(answer Answer) {
	p.out.taken().answer = answer // Release publishes it
	p.Release(unsafe.Sizeof(Remote{}))
	p.PeerBell().Ring()
}

// Answer returns the reply to an announcement, which must be the last frame sent.
//
//go:nosplit
func (p *Pair) Answer() Answer {
	peer := p.peer()
	if atomic.LoadUint64(&peer.taken().takenFrames) != p.sentFrames {
		return Unanswered
	}
	return peer.taken().answer
}
