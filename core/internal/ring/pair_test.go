package ring

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"

	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
)

func mapped(t *testing.T, size uintptr) uintptr { return offheap.Address(pages(t, size)) }

func newPair(t *testing.T) *Pair { return (*Pair)(offheap.At(mapped(t, unsafe.Sizeof(Pair{})))) }

// Each lap fills the ring until it refuses, so a slot or a payload that lay on another would show.
func TestFramesOnTheirWayKeepApart(t *testing.T) {
	for _, c := range []struct{ span, longest uintptr }{
		{BulkBytes, InlineBytes}, {BulkBytes, 300}, {BulkBytes, MaxPayload}, {8 << 10, 4 << 10}, {9000, 200},
	} {
		sender, receiver := newPair(t), newPair(t)
		near, far := SegmentAt(mapped(t, SegmentBytes)), SegmentAt(mapped(t, SegmentBytes))
		sender.Open(near)
		receiver.Open(far)
		sender.Attach(far, &absentBell)
		receiver.Attach(near, &absentBell)
		sender.Confine(c.span)
		receiver.Confine(c.span)
		buffer, source := mapped(t, MaxPayload), rand.NewChaCha8([32]byte{})
		random, most := rand.New(source), 0
		var travelling [][]byte
		for range 200 {
			for {
				payload := offheap.Bytes(buffer, uintptr(random.Uint64N(uint64(c.longest)+1)))
				_, _ = source.Read(payload)
				if !sender.Put(MakeShape(Data, element.Bytes, uintptr(len(payload))), 0, 0, buffer) {
					break
				}
				travelling = append(travelling, bytes.Clone(payload))
			}
			if most = max(most, len(travelling)); len(travelling) == 0 {
				t.Fatalf("%+v: an empty ring has no room", c)
			}
			for range 1 + random.IntN(len(travelling)) {
				frame := receiver.Peek()
				length := frame.Shape.Bytes()
				if receiver.Take(frame, buffer, length); !bytes.Equal(offheap.Bytes(buffer, length), travelling[0]) {
					t.Fatalf("%+v: a payload of %d bytes has changed", c, length)
				}
				travelling = travelling[1:]
			}
		}
		if c.longest == InlineBytes && most != slotCount {
			t.Errorf("the ring holds %d short frames, not %d", most, slotCount)
		}
		if touched := len(bytes.TrimLeft(near.bulk[:], "\x00")); uintptr(touched) > c.span {
			t.Errorf("%+v: payloads have touched %d bytes", c, touched)
		}
	}
}
