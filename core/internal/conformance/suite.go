package conformance

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/ring"
)

// sizes lie on both sides of each boundary between ways to send.
var sizes = []int{0, 1, 8, 39, 40, 41, 56, 57, 64, 65, 255, 256, 257, 1000, 4096, 16<<10 - 1, 16 << 10, 16<<10 + 1,
	32 << 10, 100_001, ring.BulkBytes - 1, ring.BulkBytes, ring.BulkBytes + 1, 3<<20 + 5}

// shortAndLong are one size for a slot, one for the ring, and one that the ring cannot hold.
var shortAndLong = []int{8, 50_000, 2 << 20}

// Run tests a provider.
func Run(t *testing.T, s Subject) {
	defer goleak.VerifyNone(t)
	if s.Reach == Nobody {
		t.Run("completes at once", s.completesAtOnce)
		return
	}
	for name, test := range map[string]func(*testing.T){
		"every size, both ways":       s.everySize,
		"shared regions":              s.sharedRegions,
		"order through a full ring":   s.orderThroughFullRing,
		"pairing":                     s.pairing,
		"sending before the peer":     s.sendingBeforePeer,
		"strided ends":                s.stridedEnds,
		"messages that do not fit":    s.misfits,
		"progress without the owner":  s.progressWithoutOwner,
		"progress with nobody asking": s.progressUnasked,
		"closing delivers":            s.closingDelivers,
		"closing ends waits":          s.closingEndsWaits,
		"withdrawn receives":          s.withdrawnReceives,
		"a flood blocks no other":     s.floodBlocksNoOther,
		"freeing a long receive":      s.freeingLongReceive,
		"freeing one of many sends":   s.freeingOneSend,
	} {
		t.Run(name, test)
	}
	if s.Accesses {
		s.runAccesses(t)
	}
	if s.Reach == Others {
		t.Run("leaving", s.leaving)
	}
}

func (s Subject) completesAtOnce(t *testing.T) {
	a, _ := s.ends(t)
	for _, size := range sizes {
		a.sender(randomBytes(size)).post().wait(fault.None)
		a.receiver(size).post().expect(nil)
	}
}

func (s Subject) everySize(t *testing.T) {
	a, b := s.ends(t)
	for _, size := range sizes {
		for _, ends := range [][2]*end{{a, b}, {b, a}} {
			send, receive := ends[0].window(false, size, options{}), ends[1].receiver(size)
			for _, n := range []int{size, size / 2, size} {
				message := randomBytes(n)
				copy(send.data, message)
				receive.post()
				send.postBytes(uintptr(n)).wait(fault.None)
				clear(send.data) // the buffer is the owner's again
				receive.expect(message)
			}
		}
	}
}

func (s Subject) sharedRegions(t *testing.T) {
	a, b := s.ends(t)
	for i, size := range sizes {
		id := uint64(i + 1)
		send, receive := a.window(false, size, options{region: id}), b.receiver(size)
		for range 3 {
			message := randomBytes(size)
			copy(send.data, message)
			send.post()
			receive.post().expect(message)
			send.wait(fault.None)
		}
		a.endpoint.ForgetRegion(id)
	}
}

// orderThroughFullRing also takes the sequence numbers past their wrap-around.
func (s Subject) orderThroughFullRing(t *testing.T) {
	a, b := s.ends(t)
	var sends []*window
	for i := range 150 {
		sends = append(sends, a.window(false, []int{3, 100, 24, 9000, 8, 300}[i%6]+i/149*(1<<20), options{}))
	}
	receive := b.receiver(2 << 20)
	for range 10 {
		for _, send := range sends {
			copy(send.data, randomBytes(len(send.data)))
			send.post()
		}
		for i, send := range sends {
			receive.post().wait(fault.None)
			if !bytes.Equal(receive.data[:receive.state.Received], send.data) {
				t.Fatalf("message %d arrived changed or out of order", i)
			}
		}
		for _, send := range sends {
			send.wait(fault.None)
		}
	}
}

func (s Subject) pairing(t *testing.T) {
	a, b := s.pair(t)
	ids := [][2]int32{{1, 2}, {3, 4}, {1, 2}, {-1, 1 << 30}, {5, 5}}
	var senders []*end
	for i, id := range ids {
		senders = append(senders, a.connect(id[0], id[1]))
		senders[i].sender([]byte{byte(i)}).post().wait(fault.None)
	}
	for _, i := range []int{3, 0, 1, 2, 4} { // equal ids in order of creation, others in any
		receiver := senders[i]
		if a != b || ids[i][0] != ids[i][1] { // else it is its own other end
			receiver = b.connect(ids[i][1], ids[i][0])
		}
		receiver.receiver(1).post().expect([]byte{byte(i)})
	}
}

func (s Subject) sendingBeforePeer(t *testing.T) {
	a, b := s.pair(t)
	for _, size := range shortAndLong {
		message := randomBytes(size)
		send := a.connect(1, 2).sender(message).post()
		b.connect(2, 1).receiver(size).post().expect(message)
		send.wait(fault.None)
	}
}

func (s Subject) stridedEnds(t *testing.T) {
	a, b := s.ends(t)
	for _, size := range shortAndLong {
		message := randomBytes(size)
		sparse := bytes.Repeat([]byte{sentinel}, 2*size)
		for i, value := range message {
			sparse[2*i] = value
		}
		send, receive := a.sender(message).post(), b.window(true, size, options{sparse: true}).post()
		receive.wait(fault.None)
		send.wait(fault.None)
		if !bytes.Equal(receive.data, sparse) {
			t.Fatalf("%d bytes were unpacked wrongly", size)
		}
		send = a.window(false, size, options{sparse: true})
		copy(send.data, sparse)
		send.post()
		b.receiver(size).post().expect(message)
		send.wait(fault.None)
	}
}

func (s Subject) misfits(t *testing.T) {
	a, b := s.ends(t)
	for _, size := range shortAndLong {
		for want, receive := range map[fault.Code]*window{
			fault.Truncated: b.receiver(size - 1),
			fault.Mismatch:  b.window(true, size, options{element: element.Float64}),
		} {
			send := a.window(false, size, options{element: element.Float32})
			clear(send.data)
			send.post()
			next := a.sender([]byte("next")).post()
			receive.post().wait(want)
			receive.expectUntouched()
			receive.post().expect([]byte("next"))
			send.wait(fault.None)
			next.wait(fault.None)
		}
	}
}

func (s Subject) progressWithoutOwner(t *testing.T) {
	a, b := s.ends(t)
	message := randomBytes(8 << 20)
	send, receive := a.sender(message), b.receiver(len(message))
	receive.post()
	send.post().wait(fault.None)
	receive.expect(message)

	send.post()
	receive.post().expect(message)
	send.wait(fault.None)
}

func (s Subject) progressUnasked(t *testing.T) {
	a, b := s.ends(t)
	// Strided, so through the ring; at one frame for each round of the helper this would miss the deadline.
	const size = 24 << 20
	send, receive := a.window(false, size, options{sparse: true}), b.receiver(size)
	message := randomBytes(size)
	for i, value := range message {
		send.data[2*i] = value
	}
	send.post()
	receive.post()
	for start, complete := time.Now(), false; !complete; time.Sleep(10 * time.Millisecond) {
		if send.locked(func() { complete = send.state.Complete }); time.Since(start) > deadline {
			t.Fatal("the send did not complete by itself")
		}
	}
	receive.expect(message)
}

func (s Subject) closingDelivers(t *testing.T) {
	a, b := s.pair(t)
	sender := a.connect(1, 2)
	var messages [][]byte
	for i := range 100 {
		messages = append(messages, fmt.Append(randomBytes(shortAndLong[i%2+i/99]), i))
		sender.sender(messages[i]).post()
	}
	sender.close() // before the other end is even asked for
	if a != b {
		a.leave()
	}
	receive := b.connect(2, 1).receiver(3 << 20)
	for _, message := range messages {
		receive.post().expect(message)
	}
	receive.post().wait(fault.PeerFailed)
}

func (s Subject) closingEndsWaits(t *testing.T) {
	a, b := s.ends(t)
	receive, send := a.receiver(8).post(), a.sender(randomBytes(2<<20)).post()
	time.AfterFunc(20*time.Millisecond, b.close)
	receive.wait(fault.PeerFailed)
	send.wait(fault.PeerFailed)
}

func (s Subject) withdrawnReceives(t *testing.T) {
	a, b := s.ends(t)
	first, withdrawn, last := b.receiver(8).post(), b.receiver(8).post(), b.receiver(8).post()
	b.locked(func() { b.link.State.Withdraw(withdrawn.state) })
	a.sender([]byte("one")).post()
	a.sender([]byte("two")).post()
	first.expect([]byte("one"))
	last.expect([]byte("two"))
	withdrawn.expectUntouched()

	// A first message may wait for its receiver to poll, which the locks below would prevent.
	back := b.sender([]byte("back")).post()
	a.receiver(4).post().expect([]byte("back"))
	back.wait(fault.None)

	// The rest of a message that has begun must not reach the next receive.
	const size = 4 << 20
	long, begun := a.window(false, size, options{sparse: true}).post(), b.receiver(size)
	a.sender([]byte("next")).post()
	a.locked(func() {
		b.locked(func() {
			b.link.Post(begun.state, size)
			b.link.Advance(goroutine)
			for start := time.Now(); begun.state.Moved == 0 && time.Since(start) < deadline; b.link.Advance(goroutine) {
				a.link.Advance(goroutine)
			}
			b.link.State.Withdraw(begun.state)
		})
	})
	if begun.state.Moved == 0 {
		t.Fatal("the message had not begun")
	}
	last.post().expect([]byte("next"))
	long.wait(fault.None)
}

func (s Subject) floodBlocksNoOther(t *testing.T) {
	a, b := s.pair(t)
	flooded, flood := a.connect(1, 2), randomBytes(60_000)
	var sends []*window
	for range 50 {
		sends = append(sends, flooded.sender(flood).post())
	}
	send := a.connect(3, 4).sender([]byte("past")).post()
	b.connect(4, 3).receiver(4).post().expect([]byte("past"))
	send.wait(fault.None)
	flooded.locked(func() {
		if sends[len(sends)-1].state.Complete {
			t.Error("the receiver took the whole flood unasked")
		}
	})
	receive := b.connect(2, 1).receiver(len(flood))
	for _, send := range sends {
		receive.post().expect(flood)
		send.wait(fault.None)
	}
}

// freeingLongReceive frees it at every stage: its message is either still there, or all dropped.
func (s Subject) freeingLongReceive(t *testing.T) {
	a, b := s.ends(t)
	const size = 3 << 20
	long, next, last := a.sender(make([]byte, size)), a.sender([]byte("next")), b.receiver(size)
	for pause := time.Duration(0); pause < 20*time.Millisecond; pause = 4*pause + 50*time.Microsecond {
		freed := b.receiver(size).post()
		long.post()
		next.post()
		_ = b.endpoint.Await(goroutine, pause, true, freed, nil)
		freed.free()
		copy(freed.data, bytes.Repeat([]byte{sentinel}, size))
		for last.post().wait(fault.None); last.state.Received == size; last.post().wait(fault.None) {
		}
		if got := last.data[:last.state.Received]; string(got) != "next" {
			t.Fatalf("%d bytes came in place of the next message", len(got))
		}
		long.wait(fault.None)
		next.wait(fault.None)
		freed.expectUntouched()
	}
}

func (s Subject) freeingOneSend(t *testing.T) {
	a, b := s.ends(t)
	var messages [][]byte
	var sends []*window
	for _, size := range []int{2 << 20, 100, 3 << 20, 2 << 20} {
		messages = append(messages, randomBytes(size))
		sends = append(sends, a.sender(messages[len(sends)]).post())
	}
	sends[2].free()
	clear(sends[2].data)
	receive := b.receiver(3 << 20)
	for _, message := range messages {
		receive.post().expect(message)
	}
	sends[3].wait(fault.None)
}

func (s Subject) leaving(t *testing.T) {
	a, b := s.pair(t)
	receive := a.connect(1, 2).receiver(8).post()
	time.AfterFunc(20*time.Millisecond, b.leave)
	receive.wait(fault.PeerFailed)
	a.connect(1, 2).receiver(8).post().wait(fault.PeerFailed)

	c, d := s.pair(t)
	d.leave() // before anybody has reached it
	c.connect(1, 2).receiver(8).post().wait(fault.PeerFailed)
}
