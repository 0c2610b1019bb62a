package conformance

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/relay"
	"pmr/core/internal/transfer"
)

// In these cases the target's program never calls the library, unless it withdraws its space.

func (s Subject) runAccesses(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"accesses of every size":         s.accessesOfEverySize,
		"accesses to rows":               s.accessesToRows,
		"accesses across fences":         s.accessesAcrossFences,
		"accesses that are dropped":      s.droppedAccesses,
		"accesses to a closing space":    s.accessesToClosingSpace,
		"accesses that a target refuses": s.refusedAccesses,
		"accesses from a closing space":  s.accessesFromClosingSpace,
		"accesses behind unread bytes":   s.accessesBehindUnreadBytes,
	} {
		t.Run(name, test)
	}
}

type goalFunc func() direct.Progress

func (g goalFunc) Poll(transfer.Caller) (direct.Progress, error) { return g(), nil }

// guarded returns memory between two margins of sentinels, which are checked in the end.
func guarded(t *testing.T, size int) []byte {
	mapping, err := offheap.Private(uintptr(size + 2*margin))
	check(t, err)
	memory := offheap.Bytes(mapping.Address, mapping.Bytes)
	fence := bytes.Repeat([]byte{sentinel}, margin)
	copy(memory, fence)
	copy(memory[margin+size:], fence)
	t.Cleanup(func() {
		if !bytes.HasPrefix(memory, fence) || !bytes.HasSuffix(memory, fence) {
			t.Error("bytes outside an access were written")
		}
		mapping.Unmap()
	})
	return memory[margin : margin+size]
}

// space is one end's exposed memory.
type space struct {
	*end
	memory   []byte
	exposure *relay.Exposure
	lane     *relay.Lane
}

const spaceID = 1

// spaces returns two, of which the first has the second's key.
func (s Subject) spaces(t *testing.T, size int) (origin, target *space) {
	a, b := s.ends(t)
	origin, target = a.expose(size), b.expose(size)
	origin.until(func() bool { return origin.lane.Ready(spaceID) })
	return origin, target
}

func (e *end) expose(size int) *space {
	s := &space{end: e, memory: guarded(e.t, size)}
	e.locked(func() { s.lane = e.link.Relayed.Wire().Lane(context) })
	s.exposure = e.endpoint.Expose(relay.SpaceName{Context: context, ID: spaceID}, offheap.Address(s.memory), uintptr(size))
	e.t.Cleanup(s.withdraw)
	e.spaces = append(e.spaces, s)
	return s
}

func (s *space) withdraw() {
	if s.exposure != nil {
		w := s.exposure.Withdraw()
		if err := s.endpoint.Await(goroutine, deadline, true, goalFunc(func() direct.Progress { return w.Poll(0) }), nil); err != nil {
			s.t.Error("withdrawing:", err)
		}
		w.Close()
		s.exposure = nil
	}
}

// until asks with the lock.
func (e *end) until(reached func() bool) {
	e.t.Helper()
	check(e.t, e.endpoint.Await(goroutine, deadline, true, goalFunc(func() (progress direct.Progress) {
		e.locked(func() { progress = transfer.ProgressOf(e.link.Advance(goroutine), reached()) })
		return progress
	}), nil))
}

func (s *space) array(address uintptr, shape, strides []int64) *layout.Layout {
	var l layout.Layout
	check(s.t, l.Set(&layout.Array{Address: address + 1, Shape: shape, Strides: strides}))
	l.Address-- // an offset may be 0
	return &l
}

// plain makes a request between local memory and an offset.
func (s *space) plain(writes, keep bool, local []byte, offset int) *relay.Request {
	shape := []int64{int64(len(local))}
	return &relay.Request{
		Space: spaceID, Writes: writes, Keep: keep,
		Local: s.array(offheap.Address(local), shape, nil), Remote: s.array(uintptr(offset), shape, nil),
	}
}

func (s *space) start(r *relay.Request) (started *relay.Transfer) {
	s.locked(func() { started = s.lane.Start(r) })
	return started
}

func (s *space) finish(started *relay.Transfer) (err error) {
	s.until(started.Done)
	s.locked(func() { err = started.Release() })
	return err
}

func (s *space) access(r *relay.Request) { check(s.t, s.finish(s.start(r))) }

func (s *space) quiet() (err error) {
	s.until(func() bool { return s.lane.Landed(s.lane.Unsettled()) })
	s.locked(func() { err = s.lane.TakeFailure() })
	return err
}

func (s Subject) accessesOfEverySize(t *testing.T) {
	const longest = 1<<20 + 5
	a, b := s.spaces(t, longest)
	private := guarded(t, longest)
	for _, size := range []int{1, 8, 221, 4095, 4096, 100_001, longest} {
		for way := range 3 {
			local, keep, at := private[longest-size:], way > 0, longest-size
			if way == 2 {
				local = a.memory[:size]
			}
			data, before := randomBytes(size), bytes.Clone(b.memory[max(at-margin, 0):at])
			copy(local, data)
			if a.access(a.plain(true, keep, local, at)); !keep {
				clear(local)
			}
			if check(t, a.quiet()); !bytes.HasSuffix(b.memory, append(before, data...)) {
				t.Fatalf("a put of %d bytes has not landed as it was, in way %d", size, way)
			}
			clear(local)
			if a.access(a.plain(false, keep, local, at)); keep {
				check(t, a.quiet())
			}
			if !bytes.Equal(local, data) {
				t.Fatalf("a get of %d bytes differs, in way %d", size, way)
			}
		}
	}
}

// accessesToRows has rows of other lengths at the two ends. The target's run backwards.
func (s Subject) accessesToRows(t *testing.T) {
	const rows, row, pitch, size = 12, 6000, 6100, 12 * 6000
	a, b := s.spaces(t, 2*size)
	remote := a.array((rows-1)*pitch, []int64{rows, row}, []int64{-pitch, 1})
	for _, run := range []int{1, 9000} {
		local := a.array(offheap.Address(a.memory), []int64{int64(size / run), int64(run)}, []int64{int64(2 * run), 1})
		data, wantHere, wantThere := randomBytes(size), make([]byte, 2*size), make([]byte, 2*size)
		for i, value := range data {
			wantHere[i/run*2*run+i%run], wantThere[(rows-1-i/row)*pitch+i%row] = value, value
		}
		copy(a.memory, wantHere)
		for _, writes := range []bool{true, false} {
			a.access(&relay.Request{Space: spaceID, Local: local, Remote: remote, Writes: writes, Keep: true})
			if check(t, a.quiet()); !bytes.Equal(a.memory, wantHere) || !bytes.Equal(b.memory, wantThere) {
				t.Fatalf("with runs of %d bytes, rows differ (after the put: %v)", run, writes)
			}
			clear(a.memory)
		}
	}
}

// accessesAcrossFences overwrites the end of a long put by a short one, which could pass it.
func (s Subject) accessesAcrossFences(t *testing.T) {
	const size, rounds, short = 300_000, 8, 8
	a, b := s.spaces(t, size)
	long, last := guarded(t, size), guarded(t, short)
	for round := range uint64(rounds) {
		copy(long, randomBytes(size))
		copy(last, randomBytes(short))
		for i, r := range []*relay.Request{a.plain(true, true, long, 0), a.plain(true, false, last, size-short)} {
			r.Epoch = 2*round + uint64(i)
			a.access(r)
		}
		// What a message finds when it follows them.
		a.until(func() bool { return a.lane.Precedes(a.lane.Written()) })
		a.sender(nil).post()
		if b.receiver(0).post().expect(nil); !bytes.Equal(b.memory, append(bytes.Clone(long[:size-short]), last...)) {
			t.Fatalf("round %d is out of order", round)
		}
		check(t, a.quiet())
	}
}

func (s Subject) droppedAccesses(t *testing.T) {
	const size = 600_000
	a, b := s.spaces(t, size)
	copy(b.memory, bytes.Repeat([]byte{1}, size))
	for _, buffer := range [][]byte{guarded(t, size), a.memory} {
		a.locked(func() { a.lane.Start(a.plain(false, false, buffer, 0)).Abandon() })
		clear(buffer)
		next := guarded(t, 1)
		if a.access(a.plain(false, false, next, 0)); next[0] != 1 || bytes.IndexByte(buffer, 1) >= 0 {
			t.Fatalf("a dropped get of %d bytes went on, or harmed the next", len(buffer))
		}
	}
}

func (s Subject) accessesToClosingSpace(t *testing.T) {
	const size = 200_000
	a, b := s.spaces(t, size)
	copy(a.memory, bytes.Repeat([]byte{1}, size))
	a.access(a.plain(true, false, a.memory, 0))
	var closed atomic.Bool
	go func() {
		b.withdraw()
		clear(b.memory)
		closed.Store(true)
	}()
	for start, ready := time.Now(), true; ready && time.Since(start) < deadline; {
		var put *relay.Transfer
		a.locked(func() {
			if ready = a.lane.Ready(spaceID); ready {
				put = a.lane.Start(a.plain(true, false, a.memory, 0))
			}
		})
		if ready {
			if err := a.finish(put); err != nil && !errors.Is(err, relay.ErrWithdrawn) {
				t.Error(err)
			}
		}
	}
	a.until(closed.Load)
	check(t, a.quiet())
	a.sender([]byte("whole")).post()
	if b.receiver(5).post().expect([]byte("whole")); bytes.IndexByte(b.memory, 1) >= 0 {
		t.Error("a put landed after the withdrawal")
	}
}

// accessesFromClosingSpace has its buffers in a space for which it holds no key. The runs are too
// short to be lent, and there are more than can start at once.
func (s Subject) accessesFromClosingSpace(t *testing.T) {
	const run, runs = 64, 8000
	a, b := s.spaces(t, run*runs)
	for id, writes := range map[uint64]bool{spaceID + 1: true, spaceID + 2: false} {
		closing := &space{end: a.end, memory: guarded(t, 2*run*runs)}
		address := offheap.Address(closing.memory)
		closing.exposure = a.endpoint.Expose(relay.SpaceName{Context: context, ID: id}, address, 2*run*runs)
		copy(closing.memory, bytes.Repeat([]byte{1}, len(closing.memory)))
		copy(b.memory, bytes.Repeat([]byte{2}, len(b.memory)))
		r := a.plain(writes, true, closing.memory[:run*runs], 0)
		r.Local = a.array(address, []int64{runs, run}, []int64{2 * run, 1})
		a.locked(func() { check(t, a.lane.Start(r).Release()) })
		closing.withdraw()
		clear(closing.memory)
		check(t, a.quiet())
		if bytes.IndexByte(b.memory, 0) >= 0 || bytes.IndexByte(closing.memory, 2) >= 0 {
			t.Errorf("a buffer was used after the withdrawal of its space (in a put: %v)", writes)
		}
	}
}
