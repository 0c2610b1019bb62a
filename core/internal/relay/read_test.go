package relay

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// script is a network with one wire, whose peer says what a test has written down.
type script struct {
	input, output []byte
	chunk, writes int
}

func (*script) Name() string                                        { return "script" }
func (*script) Offer() []byte                                       { return nil }
func (*script) Reaches([]byte) error                                { return nil }
func (s *script) Open(*control.Peer, []byte) (provider.Wire, error) { return s, nil }
func (*script) Handshake() []byte                                   { return nil }
func (*script) Connect([]byte) error                                { return nil }
func (*script) Delivered() bool                                     { return true }
func (*script) Close()                                              {}
func (*script) Traits() provider.Traits                             { return provider.Traits{ReadAhead: 200, Borrowed: true} }

func (s *script) Write(pieces [][]byte) (n int, _ error) {
	s.writes++
	for _, piece := range pieces {
		s.output, n = append(s.output, piece...), n+len(piece)
	}
	return n, nil
}

func (s *script) Read(pieces [][]byte) (n int, _ error) {
	for _, piece := range pieces {
		n += copy(piece, s.input[n:min(len(s.input), s.chunk)])
	}
	s.input = s.input[n:]
	return n, nil
}

const (
	windowBytes = 320
	untouched   = 0xa5
)

// bench is a wire with a channel for windows, and one for parcels.
type bench struct {
	*script
	wire             *Wire
	windows, parcels *Channel
	state            *benchState
}

type benchState struct {
	links   [2]direct.Link
	windows [3]direct.Window // a plain receive, one of every second byte, and a send
	memory  [3][3 * windowBytes]byte
}

var (
	windowsKey = provider.Key{Context: 1, Send: 2, Receive: 3}
	parcelsKey = provider.Key{Context: 1, Use: provider.Collectives}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHub(t testing.TB) *Hub {
	node, err := control.Listen()
	must(t, err)
	bell, err := offheap.Private(ring.BellBytes)
	must(t, err)
	hub := NewHub(node, ring.BellAt(bell.Address), func(_ *Wire, key provider.Key) bool { return key.Context != 9 })
	node.Start()
	t.Cleanup(node.Close)
	return hub
}

func newBench(t testing.TB, hub *Hub, input []byte, chunk int) *bench {
	memory, err := offheap.Private(unsafe.Sizeof(benchState{}))
	must(t, err)
	b := &bench{script: &script{input: input, chunk: chunk}, state: (*benchState)(offheap.At(memory.Address))}
	network := hub.Add(b.script, 0)
	t.Cleanup(func() {
		hub.Remove(network)
		memory.Unmap()
	})
	b.wire = hub.Wire(hub.node.Peer(control.Address{Socket: "peer"}), Route{Network: network})
	b.state.links[0].Ring.OpenUnused()
	b.state.links[1].Ring.OpenUnused()
	b.windows, err = b.wire.Attach(0, windowsKey, &b.state.links[0])
	must(t, err)
	b.parcels, err = b.wire.Attach(0, parcelsKey, &b.state.links[1])
	must(t, err)
	for i, stride := range []int64{1, 2, 1} {
		w := &b.state.windows[i]
		copy(b.state.memory[i][:], bytes.Repeat([]byte{untouched}, 3*windowBytes))
		must(t, w.Set(&layout.Array{Address: offheap.Address(b.state.memory[i][:]), Shape: []int64{windowBytes}, Strides: []int64{stride}}))
		w.Receives = i < 2
		must(t, b.windows.Adopt(w))
		b.windows.Post(w, windowBytes)
	}
	return b
}

func (b *bench) readAll() {
	for b.wire.Advance(0) {
	}
}

func record(h header, payload []byte) []byte {
	encoded := make([]byte, headerBytes)
	h.bytes = max(h.bytes, uint64(len(payload)))
	h.encode(encoded)
	return append(encoded, payload...)
}

func opening(number uint32, key provider.Key) []byte {
	payload := make([]byte, keyBytes)
	encodeKey(payload, key.Mirror())
	return record(header{kind: openRecord, channel: number}, payload)
}

func afterOpening(records ...[]byte) []byte {
	return slices.Concat(opening(0, windowsKey), opening(1, parcelsKey), slices.Concat(records...))
}

func data(total uint64, payload []byte) []byte {
	return record(header{kind: dataRecord, total: total}, payload)
}

var sample = bytes.Repeat([]byte("0123456789"), windowBytes/10)

// conversation uses every kind of record that a peer may begin with.
func conversation() []byte {
	return afterOpening(
		data(windowBytes, sample[:32]), record(header{kind: parcelRecord, channel: 1, total: 4, tag: 5}, sample[:77]),
		data(windowBytes, sample[32:]), data(windowBytes, sample), data(0, nil), data(5, sample[:5]),
		record(header{kind: announceRecord, total: 1 << 30}, sample[:sourceBytes]), record(header{kind: drainRecord, total: 1 << 30}, nil),
		record(header{kind: creditRecord, total: 448}, nil), record(header{kind: queuedRecord}, nil), record(header{kind: letterRecord}, []byte("{}")),
		opening(2, provider.Key{Context: 9}), record(header{kind: closeRecord, channel: 2}, nil), record(header{kind: endRecord}, nil))
}

func TestAStreamMeansTheSameHoweverItIsCut(t *testing.T) {
	hub := newHub(t)
	for chunk := 1; chunk < 300; chunk++ {
		b := newBench(t, hub, conversation(), chunk)
		b.readAll()
		sparse := b.state.memory[1][:2*windowBytes]
		if !b.wire.ended || b.wire.fate != control.Left || !bytes.Equal(b.state.memory[0][:windowBytes], sample) ||
			!bytes.Equal(bytes.ReplaceAll(sparse, []byte{untouched}, nil), sample) || b.windows.inbox.Len() != 2 {
			t.Fatalf("in pieces of %d, the windows' messages were misread: %v", chunk, b.wire.cause)
		}
		if envelope, parcel := b.parcels.Take(0); envelope.Total != 4 || envelope.Tag != 5 || !bytes.Equal(parcel, sample[:77]) {
			t.Fatalf("in pieces of %d, the parcel was misread", chunk)
		}
	}
}

func TestMalformedRecordsEndTheWire(t *testing.T) {
	hub := newHub(t)
	pastCredit := bytes.Repeat(data(0, nil), fullCredit/messageCost+3)
	for name, input := range map[string][]byte{
		"an unknown kind":              record(header{kind: endRecord + 1}, nil),
		"zeros":                        make([]byte, headerBytes),
		"another protocol":             []byte("GET / HTTP/1.1\r\nHost: example\r\n\r\n"),
		"a channel that is not open":   data(1, sample[:1]),
		"a number that skips":          opening(1<<31, windowsKey),
		"a number used twice":          afterOpening(opening(1, provider.Key{Context: 5})),
		"a channel opened twice":       afterOpening(opening(2, windowsKey)),
		"an oversized fragment":        afterOpening(record(header{kind: dataRecord, bytes: 1 << 40, total: 1 << 40}, nil)),
		"an oversized parcel":          afterOpening(record(header{kind: parcelRecord, channel: 1, bytes: MaxParcel + 1}, nil)),
		"an oversized letter":          record(header{kind: letterRecord, bytes: maxLetter + 1}, nil),
		"an impossible length":         afterOpening(data(1<<63, sample[:16])),
		"more than the message":        afterOpening(data(4, sample[:5])),
		"a fragment that splits words": afterOpening(data(100, sample[:5])),
		"more than the credit":         afterOpening(pastCredit),
		"a parcel for windows":         afterOpening(record(header{kind: parcelRecord}, nil)),
		"data for a collective":        afterOpening(record(header{kind: dataRecord, channel: 1}, nil)),
		"an answer to nothing":         afterOpening(record(header{kind: takenRecord}, nil)),
	} {
		b := newBench(t, hub, input, len(input))
		if b.readAll(); !errors.Is(b.wire.cause, errMalformed) {
			t.Errorf("%s: the wire ended with %v", name, b.wire.cause)
		}
		if w := &b.state.windows[1]; name != "more than the credit" && (!w.Complete || w.Fault != fault.PeerFailed) {
			t.Errorf("%s: a receive was left waiting", name)
		}
	}
}

func TestSendsThatWerePostedTogetherLeaveInOneWrite(t *testing.T) {
	b := newBench(t, newHub(t), nil, 1)
	second := &b.state.windows[0]
	b.state.links[0].Withdraw(second)
	second.Receives = false
	b.windows.Post(second, 8)
	b.writes, b.output = 0, nil
	if b.windows.Push(0); b.writes != 1 || len(b.output) != 2*headerBytes+windowBytes+8 || !second.Complete {
		t.Fatalf("%d writes carried %d bytes", b.writes, len(b.output))
	}
}

// send posts a window on memory of its own, which leaves as data since the script cannot fetch.
func (b *bench) send(t *testing.T, bytes, stride int64) *direct.Window {
	memory, err := offheap.Private(unsafe.Sizeof(direct.Window{}) + uintptr(bytes*stride))
	must(t, err)
	t.Cleanup(memory.Unmap)
	w := (*direct.Window)(offheap.At(memory.Address))
	must(t, w.Set(&layout.Array{Address: memory.Address + unsafe.Sizeof(*w), Shape: []int64{bytes}, Strides: []int64{stride}}))
	must(t, b.windows.Adopt(w))
	b.windows.Post(w, w.Bytes)
	return w
}

func TestAPushLeavesNothingBehindThatTheWireWouldTake(t *testing.T) {
	b := newBench(t, newHub(t), nil, 1)
	sends := []*direct.Window{b.send(t, 600<<10, 1), b.send(t, 800, 2), b.send(t, 200<<10, 2), b.send(t, 8, 1)}
	b.windows.Push(0)
	if i := slices.IndexFunc(sends, func(w *direct.Window) bool { return !w.Complete }); i >= 0 {
		t.Fatalf("send %d waits for another call", i)
	}
}

func TestAReceiverKnowsOfMessagesThatWaitAtTheirSender(t *testing.T) {
	hub := newHub(t)
	sender := newBench(t, hub, nil, 1)
	sender.send(t, fullCredit-2*messageCost-windowBytes, 1)
	blocked := sender.send(t, 8, 1)
	if sender.windows.Push(0); blocked.Complete || !bytes.HasSuffix(sender.output, record(header{kind: queuedRecord}, nil)) {
		t.Fatal("a send with no credit was not mentioned")
	}
	for name, hint := range map[string][]byte{
		"mentioned": record(header{kind: queuedRecord}, nil),
		"refused":   record(header{kind: announceRecord, total: 8}, sample[:sourceBytes]),
	} {
		b := newBench(t, hub, afterOpening(hint), 1000)
		if b.readAll(); !b.wire.Busy() {
			t.Errorf("a message that was %s would not make a wait poke its sender", name)
		}
		b.input = data(8, sample[:8])
		if b.readAll(); b.wire.Busy() {
			t.Errorf("the wire stays busy after the message that was %s", name)
		}
	}
}

func TestADrainedMessageIsHeldOnce(t *testing.T) {
	const fragments, total = 64, 64 * maxFragment
	b := newBench(t, newHub(t), afterOpening(record(header{kind: drainRecord, total: total}, nil),
		data(0, nil), data(0, nil), bytes.Repeat(data(total, make([]byte, maxFragment)), fragments)), 50_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.readAll()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; b.windows.inbox.Len() != 1 || used < total || used > total*5/4 {
		t.Fatalf("%d bytes took %d", total, used)
	}
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	b := newBench(t, newHub(t), afterOpening(), 1000)
	b.readAll()
	receive, send := &b.state.windows[0], &b.state.windows[2]
	b.state.links[0].Withdraw(&b.state.windows[1])
	// The second message comes before its receive.
	round := slices.Concat(data(windowBytes, sample), data(8, sample[:8]), record(header{kind: parcelRecord, channel: 1}, sample),
		record(header{kind: creditRecord, total: messageCost + windowBytes}, nil))
	allocations := testing.AllocsPerRun(10, func() {
		for range 1000 {
			b.input, b.output = round, b.output[:0]
			b.readAll()
			b.parcels.Take(0)
			for _, w := range []*direct.Window{receive, receive, send} {
				if !w.Succeeded() {
					t.Fatal("a window is incomplete")
				}
				w.Collect(direct.Idle)
				b.windows.Post(w, windowBytes)
			}
			b.windows.Push(0)
		}
	})
	if allocations != 0 {
		t.Fatalf("1000 rounds allocated %v times", allocations)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(conversation(), uint16(7))
	f.Add(conversation(), uint16(1000))
	f.Add(afterOpening(data(1<<20, sample), record(header{kind: closeRecord}, nil), opening(0, provider.Key{})), uint16(50))
	hub := newHub(f)
	f.Fuzz(func(t *testing.T, input []byte, chunk uint16) {
		b := newBench(t, hub, input, int(chunk)+1)
		if b.readAll(); len(b.input) > 0 && !b.wire.ended {
			t.Fatal("the wire stopped reading")
		}
		for i, value := range b.state.memory[1] {
			if value != untouched && (i%2 == 1 || i >= 2*windowBytes) || i >= windowBytes && b.state.memory[0][i] != untouched {
				t.Fatalf("byte %d was written, which lies outside its window", i)
			}
		}
		for _, c := range b.wire.channels {
			held := 0
			for _, m := range c.inbox.Items() {
				held += cap(m.data)
			}
			if held > 2*len(input)+fullCredit+MaxParcel {
				t.Fatalf("%d bytes of input made a channel hold %d", len(input), held)
			}
		}
	})
}
