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

// Confine keeps payloads to the first bytes of both segments, so that the other pages are never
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
//
//go:nosplit
func (p *Pair) place(used uint64, bytes uintptr) (offset, after uint64) {
	size := (uint64(bytes) + lineBytes - 1) &^ (lineBytes - 1)
	offset = used % BulkBytes
	if offset+size > p.span {
		return 0, used + BulkBytes - offset + size
	}
	return offset, used + size
}

// Reserve returns where to write the next frame's payload, or 0 if there is no room.
// Publish must follow. Credits are read only when those last seen have run out.
//
//go:nosplit
func (p *Pair) Reserve(bytes uintptr) uintptr {
	if p.sentFrames == p.frameLimit {
		if p.frameLimit = atomic.LoadUint64(&p.peer().takenFrames) + slotCount; p.sentFrames == p.frameLimit {
			return 0
		}
	}
	if bytes <= InlineBytes {
		return uintptr(unsafe.Pointer(&p.out.slots[p.sentFrames%slotCount].inline))
	}
	offset, after := p.place(p.sentBulk, bytes)
	if after > p.bulkLimit {
		if p.bulkLimit = atomic.LoadUint64(&p.peer().takenBulk) + BulkBytes; after > p.bulkLimit {
			return 0
		}
	}
	p.sentBulk = after
	return uintptr(unsafe.Pointer(&p.out.bulk)) + uintptr(offset)
}

// anticipatedBytes is the longest payload that gains by Anticipate.
const anticipatedBytes = 256

// Anticipate is for an end that waits for the peer's frame, and will later send one as long. It takes
// that one's lines from the peer's cache now, while the peer does not poll them yet, and reads the
// credits if they have run out. Those trips then overlap with the wait.
//
//go:nosplit
func (p *Pair) Anticipate(bytes uintptr) {
	if bytes > anticipatedBytes {
		return
	}
	claimLines(uintptr(unsafe.Pointer(&p.out.slots[p.sentFrames%slotCount])), lineBytes)
	if bytes > InlineBytes {
		offset, _ := p.place(p.sentBulk, bytes)
		claimLines(uintptr(unsafe.Pointer(&p.out.bulk))+uintptr(offset), bytes)
	}
	if p.sentFrames == p.frameLimit {
		p.frameLimit = atomic.LoadUint64(&p.peer().takenFrames) + slotCount
	}
}

// Publish sends the frame that was reserved, and rings the peer.
//
//go:nosplit
func (p *Pair) Publish(shape Shape, total, tag uint64) {
	p.stamp(shape, total, tag)
	p.PeerBell().Ring()
}

//go:nosplit
func (p *Pair) stamp(shape Shape, total, tag uint64) {
	frame := &p.out.slots[p.sentFrames%slotCount]
	frame.Shape, frame.Total, frame.Tag = shape, total, tag
	offheap.Publish32(&frame.sequence, uint32(p.sentFrames)+firstSequence) // last: it vouches for the rest
	p.sentFrames++
}

// Put sends a frame with a copy of its payload and rings the peer, or reports that there is no room.
//
//go:nosplit
func (p *Pair) Put(shape Shape, total, tag uint64, from uintptr) bool {
	bytes := shape.Bytes()
	if inWords(bytes) && p.sentFrames != p.frameLimit {
		copyWords(uintptr(unsafe.Pointer(&p.out.slots[p.sentFrames%slotCount].inline)), from, bytes)
	} else if payload := p.Reserve(bytes); payload == 0 {
		return false
	} else if bytes < bypassFrom {
		offheap.Copy(payload, from, bytes)
	} else {
		p.stores.fill(payload, from, bytes)
	}
	p.stamp(shape, total, tag)
	p.PeerBell().Ring()
	return true
}

// Take copies the payload of the frame that Peek gave, releases it and rings the peer, which may
// be asleep for want of room.
//
//go:nosplit
func (p *Pair) Take(frame *Frame, to, bytes uintptr) {
	if inWords(bytes) {
		copyWords(to, uintptr(unsafe.Pointer(&frame.inline)), bytes)
	} else {
		offheap.Copy(to, p.Payload(frame), bytes)
	}
	p.Release(bytes)
	p.PeerBell().Ring()
}

// inWords picks the payloads for which a call to copy them would cost more than the copying.
//
//go:nosplit
func inWords(bytes uintptr) bool { return bytes <= InlineBytes && bytes%8 == 0 }

//go:nosplit
func copyWords(to, from, bytes uintptr) {
	for i := uintptr(0); i < bytes; i += 8 {
		*(*[8]byte)(offheap.At(to + i)) = *(*[8]byte)(offheap.At(from + i))
	}
}

// Peek returns the peer's next frame, or nil.
//
//go:nosplit
func (p *Pair) Peek() *Frame {
	frame := &p.peer().slots[p.takenFrames%slotCount]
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
		return uintptr(unsafe.Pointer(&frame.inline))
	}
	offset, _ := p.place(p.takenBulk, bytes)
	return uintptr(unsafe.Pointer(&p.peer().bulk)) + uintptr(offset)
}

// Release returns the room of the frame that Peek gave, whose payload had this length.
//
//go:nosplit
func (p *Pair) Release(bytes uintptr) {
	if bytes > InlineBytes {
		_, p.takenBulk = p.place(p.takenBulk, bytes)
		offheap.Publish64(&p.out.takenBulk, p.takenBulk)
	}
	p.takenFrames++
	offheap.Publish64(&p.out.takenFrames, p.takenFrames)
}

// Reply releases the announcement that Peek gave.
func (p *Pair) Reply(answer Answer) {
	p.out.answer = answer // Release publishes it
	p.Release(unsafe.Sizeof(Remote{}))
	p.PeerBell().Ring()
}

// Answer returns the reply to an announcement, which must be the last frame sent.
//
//go:nosplit
func (p *Pair) Answer() Answer {
	peer := p.peer()
	if atomic.LoadUint64(&peer.takenFrames) != p.sentFrames {
		return Unanswered
	}
	return peer.answer
}
