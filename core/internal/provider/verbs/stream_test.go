package verbs

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
)

var smallest, largest = sizesWithin(0), sizesWithin(math.MaxUint64)

func noise(to []byte) []byte {
	_, _ = rand.NewChaCha8([32]byte{1}).Read(to)
	return to
}

// traffic is what one end sends, and how far it has come.
type traffic struct {
	data       []byte
	sent, seen int
}

func (f *traffic) write(t fataler, from *modelEnd, length int) int {
	part := f.data[f.sent:min(f.sent+length, len(f.data))]
	pieces := [][]byte{part}
	if len(part) == 0 {
		return 0
	} else if cut := len(part) / 3; cut > 0 {
		pieces = [][]byte{part[:cut], part[cut:]}
	}
	posts := from.posts
	n, err := from.Write(pieces)
	if err != nil || from.posts-posts != min(n, 1) {
		t.Fatalf("a Write of %d bytes made %d posts: %v", n, from.posts-posts, err)
	}
	f.sent += n
	return n
}

func (f *traffic) read(t fataler, at *modelEnd, length int) int {
	got := make([]byte, length+1)
	n, err := at.Read([][]byte{got[:1], got[1:]})
	if err != nil || !bytes.Equal(got[:n], f.data[f.seen:f.seen+n]) {
		t.Fatalf("wrong bytes from %d on: %v", f.seen, err)
	}
	f.seen += n
	return n
}

func TestAnyOrderOfEventsDeliversEverything(t *testing.T) {
	rings, source := mapped(t, 4*smallest.Ring), noise(mapped(t, 20_000))
	copies := mapped(t, 2*20_000)
	rapid.Check(t, func(t *rapid.T) {
		ends := modelPair(t, smallest, rings)
		flows := [2]traffic{{data: source}, {data: source[7:]}}
		longest := rapid.SampledFrom([]int{3, 200, 6000}).Draw(t, "longest")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		clear(copies)
		var targets [2][]*target

		for range 500 {
			i := random.IntN(2)
			for action, repeats := random.IntN(4), random.IntN(20); repeats > 0; repeats-- {
				switch length := 1 + random.IntN(longest); action {
				case 0:
					flows[i].write(t, ends[i], length)
				case 1:
					flows[1-i].read(t, ends[i], length)
				case 2:
					ends[i].step()
				case 3:
					if at := len(targets[i]) * 2500; at < len(source) && random.IntN(50) == 0 {
						targets[i] = append(targets[i], &target{address: offheap.Address(copies[i*len(source)+at:])})
						ends[i].fetch(targets[i][at/2500], provider.Source{Address: uint64(offheap.Address(source[at:]))}, 2500)
					}
				}
			}
		}
		for moved := true; moved; {
			moved = false
			for i, e := range ends {
				moved = flows[i].write(t, e, 6000)+flows[1-i].read(t, e, 6000) > 0 || moved
				e.Delivered()
				moved = e.step() || len(e.done)+len(e.peer.done) > 0 || moved
			}
		}
		for i, e := range ends {
			if flows[i].seen != len(flows[i].data) || !e.Delivered() {
				t.Fatalf("end %d is stuck after %d bytes", i, flows[i].seen)
			}
			for _, fetch := range targets[i] {
				if done, err := e.fetched(fetch); !done || err != nil {
					t.Fatalf("a fetch is stuck: %v", err)
				}
			}
			if n := len(targets[i]) * 2500; !bytes.Equal(copies[i*len(source):][:n], source[:n]) {
				t.Fatalf("end %d fetched wrong bytes", i)
			}
		}
	})
}

func TestBothEndsRecoverFromFullRingsAndFromNoSlots(t *testing.T) {
	for _, length := range []int{1, 1000} {
		ends := modelPair(t, smallest, mapped(t, 4*smallest.Ring))
		data := noise(make([]byte, 1<<20))
		flows := [2]traffic{{data: data}, {data: data}}
		for round := range 50 {
			before := flows
			for i, e := range ends {
				for flows[i].write(t, e, length) > 0 {
					e.drain()
				}
			}
			for i, e := range ends {
				flows[1-i].read(t, e, minRing)
				e.drain()
			}
			if flows[0].seen == before[0].seen || flows[1].seen == before[1].seen {
				t.Fatalf("writes of %d bytes stop in round %d", length, round)
			}
		}
	}
}

func TestCreditsRideOnAnExchangeAndFewRequestsAreSignalled(t *testing.T) {
	const rounds = 5000
	ends := modelPair(t, largest, mapped(t, 4*largest.Ring))
	data := noise(make([]byte, rounds*120))
	flows := [2]traffic{{data: data}, {data: data}}
	for range rounds {
		for i, e := range ends {
			flows[i].write(t, e, 120)
			e.drain()
		}
		for i, e := range ends {
			flows[1-i].read(t, e, 120)
		}
	}
	if e := ends[0]; flows[0].seen != len(data) || e.posts != rounds || e.loneCredits != 0 || e.signals > rounds/30 {
		t.Errorf("%d bytes took %d posts, %d lone credits and %d signals", flows[0].seen, e.posts, e.loneCredits, e.signals)
	}
}

func TestDeliveredWaitsForThePeersDevice(t *testing.T) {
	e := modelPair(t, smallest, mapped(t, 4*smallest.Ring))[0]
	(&traffic{data: []byte("last words")}).write(t, e, 10)
	if first, second := e.Delivered(), e.Delivered(); first || second || e.posts != 2 {
		t.Fatalf("delivered before anything was sent, or %d posts", e.posts)
	}
	e.drain()
	if _, err := e.Read(nil); err != nil || !e.Delivered() {
		t.Errorf("not delivered: %v", err)
	}
}

func TestAFailureFollowsTheBytesBeforeItAndNamesItsCause(t *testing.T) {
	ends := modelPair(t, smallest, mapped(t, 4*smallest.Ring))
	flow, e := traffic{data: []byte("last words")}, ends[1]
	flow.write(t, ends[0], 10)
	ends[0].drain()
	unfinished := &target{}
	e.fetch(unfinished, provider.Source{}, 10)
	e.done = append(e.done, completion{failure: errFlushed}, completion{id: 1, failure: errUnanswered}, completion{failure: errFlushed})

	if flow.read(t, e, 3)+flow.read(t, e, 100) != 10 {
		t.Fatal("bytes were lost")
	}
	_, readErr := e.Read([][]byte{make([]byte, 1)})
	_, writeErr := e.Write([][]byte{{1}})
	_, fetchErr := e.fetched(unfinished)
	for _, err := range []error{readErr, writeErr, fetchErr} {
		if !errors.Is(err, errUnanswered) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAPeerThatClaimsTooMuchIsAnError(t *testing.T) {
	for _, claim := range []completion{{bytes: minRing + 1}, {immediate: 1}, {immediate: 1 << slotShift}} {
		e := modelPair(t, smallest, mapped(t, 4*smallest.Ring))[0]
		e.done = []completion{claim, {bytes: 1}}
		if n, err := e.Read([][]byte{make([]byte, 1)}); n != 0 || !errors.Is(err, errOverrun) {
			t.Errorf("%+v gives %d bytes and %v", claim, n, err)
		}
	}
}

func TestRingsShrinkSoThatManyPeersFitALimit(t *testing.T) {
	for limit, peers := range map[uint64]int{64 << 10: 8, 8 << 20: 300} {
		left := limit
		for peer := range peers {
			s := sizesWithin(left)
			if !s.valid() || 2*s.Ring > left {
				t.Fatalf("under %d, peer %d gets %+v", limit, peer, s)
			}
			left -= 2 * s.Ring
		}
	}
}
