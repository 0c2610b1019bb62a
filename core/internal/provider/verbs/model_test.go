package verbs

import (
	"testing"

	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
)

type fataler interface{ Fatalf(string, ...any) }

// modelEnd is a stream over a model of a device, which does nothing until it is stepped, and
// objects to all that a real one would not survive.
type modelEnd struct {
	stream
	t    fataler
	peer *modelEnd

	pending    []request
	inlined    map[uint64][]byte
	unreported int // executed requests that still hold their place in the send queue
	receives   int
	done       []completion
	places     map[uint64]int // by id, how many places a completion frees
	held       int

	posts, signals, loneCredits int
}

const modelInline = 64

func mapped(t testing.TB, bytes uint64) []byte {
	mapping, err := offheap.Private(uintptr(bytes))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mapping.Unmap)
	return offheap.Bytes(mapping.Address, uintptr(bytes))
}

// modelPair puts its four rings in memory.
func modelPair(t fataler, s sizes, memory []byte) [2]*modelEnd {
	ring := func(i int) []byte { return memory[i*int(s.Ring):][:s.Ring] }
	ends := [2]*modelEnd{{}, {}}
	for i, e := range ends {
		e.t, e.peer, e.receives = t, ends[1-i], s.Slots
		e.inlined, e.places = map[uint64][]byte{}, map[uint64]int{}
		e.start(e, path{
			sizes: s, inbox: ring(i), outbox: ring(2 + i), maxInline: modelInline, maxRead: 1000, maxReads: 3,
			peerInbox: provider.Source{Address: uint64(offheap.Address(ring(1 - i)))},
		})
	}
	return ends
}

func (e *modelEnd) post(requests []request) error {
	e.posts++
	for _, r := range requests {
		if r.inline {
			if r.bytes > modelInline {
				e.t.Fatalf("%d bytes inline", r.bytes)
			}
			e.inlined[r.id] = append([]byte(nil), offheap.Bytes(r.local, uintptr(r.bytes))...)
		}
		if r.signalled {
			e.signals++
		}
		if r.operation == notifyingWrite && r.bytes == 0 {
			e.loneCredits++
		}
	}
	e.pending = append(e.pending, requests...)
	if e.held += len(requests); e.held > e.Sends {
		e.t.Fatalf("the send queue overflows")
	}
	reads := 0
	for _, r := range e.pending {
		if r.operation == remoteRead {
			if reads++; reads > e.maxReads || uintptr(r.bytes) > e.maxRead {
				e.t.Fatalf("read number %d has %d bytes", reads, r.bytes)
			}
		}
	}
	return nil
}

func (e *modelEnd) expect(writes int) error {
	if e.receives += writes; e.receives > e.Slots {
		e.t.Fatalf("the receive queue overflows")
	}
	return nil
}

func (e *modelEnd) poll() ([]completion, error) {
	n := min(len(e.done), maxCompletions)
	polled := e.done[:n]
	e.done = e.done[n:]
	for _, c := range polled {
		e.held -= e.places[c.id]
	}
	return polled, nil
}

// step executes the oldest request, and reports whether there was one.
func (e *modelEnd) step() bool {
	if len(e.pending) == 0 {
		return false
	}
	r := e.pending[0]
	e.pending = e.pending[1:]
	local, remote := offheap.Bytes(r.local, uintptr(r.bytes)), offheap.Bytes(uintptr(r.remote), uintptr(r.bytes))
	switch r.operation {
	case remoteRead:
		copy(local, remote)
	case notifyingWrite:
		if r.inline {
			local = e.inlined[r.id]
		}
		if r.remote+uint64(r.bytes) > e.peerInbox.Address+e.Ring {
			e.t.Fatalf("a write passes the end of the ring")
		}
		copy(remote, local)
		if e.peer.receives--; e.peer.receives < 0 {
			e.t.Fatalf("a write finds no receive")
		}
		e.peer.complete(completion{id: arrival, bytes: r.bytes, immediate: r.immediate})
	}
	if e.unreported++; r.signalled {
		e.places[r.id], e.unreported = e.unreported, 0
		e.complete(completion{id: r.id})
	}
	return true
}

func (e *modelEnd) complete(c completion) {
	if e.done = append(e.done, c); len(e.done) > e.Slots+e.Sends {
		e.t.Fatalf("the completion queue overflows")
	}
}

func (e *modelEnd) drain() {
	for e.step() {
	}
}
