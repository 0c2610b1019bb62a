package mpi

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"pmr/core/internal/boot"
)

var errInjected = errors.New("the host's callback returned 17")

// fakeMPI is one context of an MPI between goroutines. It outlives the communicators that use it,
// as a reused context does. It allocates nothing once it has warmed up.
type fakeMPI struct {
	size, level int
	eagerUpTo   int  // a longer send completes, and its buffer is read, only when it is matched
	announces   bool // its hosts can be held

	mu                sync.Mutex
	stalled           bool
	failing           string // the name of a callback
	operations        []operation
	spare             []int
	sends, receives   []int // unmatched, in order
	released, started int
}

type operation struct {
	from, to, tag int
	buffer, copy  []byte
	done          bool
	length        int
	holders       int // of its request, and a queue
}

// calls counts those that are under way in all fakes, and overlaps how often there were two.
var calls, overlaps atomic.Int32

func (m *fakeMPI) enter(callback string) error {
	if m.level < boot.ThreadMultiple && calls.Add(1) > 1 {
		overlaps.Add(1)
	}
	if m.mu.Lock(); m.failing == callback {
		return errInjected
	}
	return nil
}

func (m *fakeMPI) leave() {
	m.mu.Unlock()
	if m.level < boot.ThreadMultiple {
		calls.Add(-1)
	}
}

func (m *fakeMPI) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

// inUse counts the requests and messages that are left.
func (m *fakeMPI) inUse() (count int) {
	m.locked(func() { count = len(m.operations) - len(m.spare) })
	return count
}

func (m *fakeMPI) start(queue *[]int, from, to, tag int, buffer []byte) (boot.Request, *operation) {
	if len(m.spare) == 0 {
		m.spare, m.operations = append(m.spare, len(m.operations)), append(m.operations, operation{})
	}
	id := m.spare[len(m.spare)-1]
	m.spare, *queue = m.spare[:len(m.spare)-1], append(*queue, id)
	m.started++
	o := &m.operations[id]
	*o = operation{from: from, to: to, tag: tag, buffer: buffer, copy: o.copy, holders: 2}
	return boot.Request(id), o
}

func (m *fakeMPI) drop(id int) {
	if m.operations[id].holders--; m.operations[id].holders == 0 {
		m.spare = append(m.spare, id)
	}
}

func (m *fakeMPI) match() {
	m.sends = slices.DeleteFunc(m.sends, func(id int) bool {
		send := &m.operations[id]
		at := slices.IndexFunc(m.receives, func(id int) bool {
			o := &m.operations[id]
			return o.from == send.from && o.to == send.to && o.tag == send.tag
		})
		if at < 0 || m.stalled {
			return false
		}
		receive := &m.operations[m.receives[at]]
		receive.length, receive.done, send.done = copy(receive.buffer, send.buffer), true, true
		m.drop(m.receives[at])
		m.drop(id)
		m.receives = slices.Delete(m.receives, at, at+1)
		return true
	})
}

// fakeHost is one rank's communicator.
type fakeHost struct {
	*fakeMPI
	rank   int
	holds  int
	silent bool // it does not announce its end
}

func (m *fakeMPI) host(rank int) *fakeHost {
	return &fakeHost{fakeMPI: m, rank: rank, silent: !m.announces}
}

func (h *fakeHost) Rank() int        { return h.rank }
func (h *fakeHost) Size() int        { return h.size }
func (h *fakeHost) ThreadLevel() int { return h.level }
func (h *fakeHost) Abort(int)        { panic("aborted") }

func (h *fakeHost) Hold() bool {
	if !h.silent {
		h.holds++
	}
	return !h.silent
}

func (h *fakeHost) Release() {
	defer h.leave()
	_ = h.enter("release")
	if h.holds--; h.holds < 0 {
		h.released++
	}
}

func (h *fakeHost) Send(buffer []byte, peer, tag int) (boot.Request, error) {
	defer h.leave()
	if err := h.enter("isend"); err != nil {
		return 0, err
	}
	if tag < 1 || tag > 32767 {
		panic("a tag that is the bootstrap's, or out of range")
	}
	request, send := h.start(&h.sends, h.rank, peer, tag, buffer)
	if len(buffer) <= h.eagerUpTo {
		send.copy = append(send.copy[:0], buffer...)
		send.buffer, send.done = send.copy, true
	}
	return request, nil
}

func (h *fakeHost) Receive(buffer []byte, peer, tag int) (boot.Request, error) {
	defer h.leave()
	if err := h.enter("irecv"); err != nil {
		return 0, err
	}
	request, _ := h.start(&h.receives, peer, h.rank, tag, buffer)
	return request, nil
}

func (h *fakeHost) Test(request boot.Request) (bool, int, error) {
	defer h.leave()
	if err := h.enter("test"); err != nil {
		return false, 0, err
	}
	h.match()
	o := h.operations[request]
	if o.holders == 0 {
		panic("a freed request")
	}
	if o.done {
		h.drop(int(request))
	}
	return o.done, o.length, nil
}

// Cancel lets a message that is there win the race.
func (h *fakeHost) Cancel(request boot.Request) error {
	defer h.leave()
	if err := h.enter("cancel"); err != nil {
		return err
	}
	h.match()
	if at := slices.Index(h.receives, int(request)); at >= 0 {
		h.receives = slices.Delete(h.receives, at, at+1)
		h.drop(int(request))
	}
	h.drop(int(request))
	return nil
}
