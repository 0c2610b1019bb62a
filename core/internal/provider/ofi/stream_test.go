package ofi

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

const testToken = 0x1122334455667788

// receiver is a sorter with one open stream, which counts the buffers that it holds.
type receiver struct {
	sorter
	stream stream
	held   int
}

func newReceiver(spare int) *receiver {
	r := &receiver{}
	r.sorter = sorter{spare: spare, release: func(int) { r.held-- }}
	r.add(&r.stream, testToken)
	return r
}

func (r *receiver) arrive(message []byte) {
	r.held++
	r.sort(message, 0)
}

func (r *receiver) readAll(pieceBytes int) (all []byte) {
	for {
		piece := make([]byte, pieceBytes)
		n := r.read(&r.stream, &gather{pieces: [][]byte{piece}})
		if n == 0 {
			return all
		}
		all = append(all, piece[:n]...)
	}
}

func message(h header, payload string) []byte {
	whole := append(make([]byte, headerBytes), payload...)
	h.put(whole)
	return whole
}

func TestMessagesAreReadInOrderHoweverTheyArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spare := rapid.IntRange(0, 8).Draw(t, "spare")
		r := newReceiver(spare)
		sender := stream{peer: r.stream.own}
		for range 4 { // past the wrap of the sequence numbers
			var messages [][]byte
			var want []byte
			for range rapid.IntRange(window/2+1, window).Draw(t, "count") {
				payload := rapid.SliceOfN(rapid.Byte(), 1, 5).Draw(t, "payload")
				whole := append(make([]byte, headerBytes), payload...)
				sender.seal(whole)
				sender.sent(whole)
				messages, want = append(messages, whole), append(want, payload...)
			}
			for _, whole := range rapid.Permutation(messages).Draw(t, "order") {
				if r.arrive(whole); r.held > spare {
					t.Fatalf("%d buffers are held, though %d are spare", r.held, spare)
				}
			}
			if got := r.readAll(3); !bytes.Equal(got, want) || r.held != 0 {
				t.Fatalf("read %x, not %x, and %d buffers are still held", got, want, r.held)
			}
		}
	})
}

func unwantedMessages(to route) map[string][]byte {
	good := message(header{route: to}, "unwanted")
	return map[string][]byte{
		"empty":                   {},
		"part of a header":        good[:headerBytes-1],
		"truncated":               good[:len(good)-1],
		"longer than it says":     append(bytes.Clone(good), 0),
		"oversized":               message(header{route: to}, string(make([]byte, messageBytes))),
		"another job's token":     message(header{route: route{to.token + 1, to.index}}, "unwanted"),
		"no such wire":            message(header{route: route{to.token, 1<<32 - 1}}, "unwanted"),
		"beyond the window":       message(header{route: to, sequence: window}, "unwanted"),
		"credit that was not due": message(header{route: to, credits: 1}, "unwanted"),
	}
}

func TestUnwantedMessagesAreDropped(t *testing.T) {
	for name, unwanted := range unwantedMessages(route{token: testToken}) {
		r := newReceiver(4)
		r.arrive(unwanted)
		r.arrive(message(header{route: r.stream.own}, "wanted"))
		r.arrive(message(header{route: r.stream.own}, "a repeat"))
		if got := string(r.readAll(64)); got != "wanted" || r.held != 0 {
			t.Errorf("%s: read %q, and %d buffers are held", name, got, r.held)
		}
	}
}

func TestAClosedStreamHoldsNothing(t *testing.T) {
	r := newReceiver(4)
	r.arrive(message(header{route: r.stream.own}, "early"))
	r.remove(&r.stream)
	r.arrive(message(header{route: r.stream.own, sequence: 1}, "late"))
	if r.held != 0 || r.spare != 4 {
		t.Fatalf("%d buffers are held, and %d are spare", r.held, r.spare)
	}
}

func FuzzSort(f *testing.F) {
	own := route{token: testToken}
	for _, unwanted := range unwantedMessages(own) {
		f.Add(unwanted, message(header{route: own}, "first"))
	}
	f.Add(message(header{own, 1, 1}, "second"), message(header{route: own}, "first"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		r := newReceiver(1)
		r.stream.unread = 1
		allowed := 0
		for _, arrived := range [][]byte{a, b} {
			r.arrive(arrived)
			if len(arrived) >= headerBytes && len(arrived) <= messageBytes && routeAt(arrived) == own {
				allowed += len(arrived) - headerBytes
			}
		}
		if got := r.readAll(7); len(got) > allowed || r.stream.unread < 0 {
			t.Fatalf("read %d bytes, of which %d had the token; %d credits are out", len(got), allowed, r.stream.unread)
		}
		if r.remove(&r.stream); r.held != 0 || r.spare != 1 {
			t.Fatalf("%d buffers are held, and %d are spare", r.held, r.spare)
		}
	})
}
