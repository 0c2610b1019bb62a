// Package conformance is the test suite that every provider must pass. It drives a provider
// through the transfer layer, between real endpoints with real sockets and memory.
package conformance

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/settings"
	"pmr/core/internal/transfer"
)

// Reach says whom a provider connects a process to.
type Reach int

// The reaches.
const (
	Others Reach = iota
	Itself
	Nobody
)

// Subject is a provider under test. It has New or Network.
type Subject struct {
	New   func(provider.Host) provider.Provider
	Reach Reach
	// Network is called for one side of a pair, and then for the other.
	Network func(provider.Host) (provider.Network, error)
	// Apart puts the control plane on TCP, as between hosts.
	Apart bool
	// Accesses says that the wires are Accessors.
	Accesses bool
}

const (
	context  = 7
	deadline = 20 * time.Second
	sentinel = 0xa5
	margin   = 67 // around each buffer, which so lies at an odd address
)

var goroutine transfer.Caller

// process is an endpoint and the peer that it tests against.
type process struct {
	t        *testing.T
	endpoint *transfer.Endpoint
	network  *relay.Network
	location control.Location
	target   transfer.Target
	ends     []*end
	spaces   []*space
	leave    func()
}

func (s Subject) open(t *testing.T) *process {
	listen := control.Listen
	if s.Apart {
		listen = control.ListenApart
	}
	node, err := listen()
	check(t, err)
	host := provider.Host{Settings: settings.Defaults(), Warn: func(text string) { t.Log(text) }}
	endpoint, err := transfer.Open(node, host, func(host provider.Host) []provider.Provider {
		if s.New == nil {
			return nil
		}
		return []provider.Provider{s.New(host)}
	})
	check(t, err)
	endpoint.Start()
	p := &process{t: t, endpoint: endpoint}
	p.leave = sync.OnceFunc(func() {
		for _, space := range p.spaces { // its registrations must not outlast the device
			space.withdraw()
		}
		for _, e := range p.ends {
			e.close()
		}
		if p.network != nil && p.network.Traits().Borrowed { // its communicator would close it
			endpoint.Release(goroutine, context)
			endpoint.CloseNetworks(goroutine, p.network)
		}
		endpoint.Close(goroutine)
	})
	t.Cleanup(p.leave)
	if s.Network != nil {
		network, err := s.Network(endpoint.Host)
		check(t, err)
		p.network = endpoint.AddNetwork(goroutine, network)
	}
	if s.Apart {
		p.location, err = node.Expose(control.Exposure{})
		check(t, err)
	}
	return p
}

// pair returns two processes, which are one and the same unless the provider reaches others.
func (s Subject) pair(t *testing.T) (a, b *process) {
	a = s.open(t)
	if b = a; s.Reach == Others {
		b = s.open(t)
	}
	if s.Reach != Nobody {
		a.meet(b)
		b.meet(a)
	}
	return a, b
}

func (p *process) meet(other *process) {
	p.target.Peer = p.endpoint.Node.Peer(other.endpoint.Node.Address())
	if other.location != nil {
		p.target.Peer.Locate(other.location)
	}
	if p.network != nil {
		p.target.Route = relay.Route{Network: p.network, Offer: other.network.Offer()}
		if len(p.target.Route.Offer) > provider.MaxOffer {
			p.t.Fatalf("an offer has %d bytes", len(p.target.Route.Offer))
		}
		check(p.t, p.network.Reaches(p.target.Route.Offer))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// end is one end of a channel.
type end struct {
	*process
	link    *transfer.Link
	windows []*direct.Window
}

func (p *process) connect(send, receive int32) *end {
	link, err := p.endpoint.Connect(goroutine, p.target, provider.Key{Context: context, Send: send, Receive: receive})
	check(p.t, err)
	e := &end{process: p, link: link}
	p.ends = append(p.ends, e)
	return e
}

func (s Subject) ends(t *testing.T) (a, b *end) {
	first, second := s.pair(t)
	return first.connect(1, 2), second.connect(2, 1)
}

func (e *end) locked(do func()) {
	if e.link.Lock(goroutine) {
		defer e.link.Unlock(goroutine)
		do()
	}
}

func (e *end) close() {
	if !e.link.Lock(goroutine) {
		return
	}
	if locked, err := e.link.Flush(goroutine, nil); err != nil {
		e.t.Error(err)
	} else if locked {
		for _, w := range e.windows {
			e.link.Disown(w)
		}
		e.link.Close(goroutine)
	}
}

// window is a window between two margins of sentinels.
type window struct {
	*end
	state        *direct.Window
	memory, data []byte
}

// options vary a window. The zero value is plain bytes in private memory.
type options struct {
	element element.Type
	region  uint64 // the id of a shared region to make for it
	sparse  bool   // use every second byte
}

func (e *end) window(receives bool, size int, o options) *window {
	array := layout.Array{Element: o.element, Shape: []int64{int64(size) / int64(o.element.Size())}}
	if o.sparse {
		array.Strides, size = []int64{2}, 2*size
	}
	mapping, fd, err := offheap.Shared("test", uintptr(size+2*margin))
	check(e.t, err)
	record, err := offheap.Private(unsafe.Sizeof(direct.Window{}))
	check(e.t, err)
	e.t.Cleanup(func() {
		e.leave() // its helper must not meet unmapped windows
		mapping.Unmap()
		record.Unmap()
	})
	defer func() { _ = unix.Close(fd) }()

	w := &window{end: e, state: (*direct.Window)(offheap.At(record.Address)), memory: offheap.Bytes(mapping.Address, mapping.Bytes)}
	copy(w.memory, bytes.Repeat([]byte{sentinel}, len(w.memory)))
	w.data = w.memory[margin : margin+size]
	array.Address, w.state.Receives = mapping.Address+margin, receives
	check(e.t, w.state.Set(&array))
	var region *provider.Region
	if o.region != 0 {
		region = &provider.Region{ID: o.region, Address: mapping.Address, Bytes: mapping.Bytes, FD: fd}
	}
	e.locked(func() { err, e.windows = e.link.Adopt(w.state, region), append(e.windows, w.state) })
	check(e.t, err)
	return w
}

func (e *end) sender(message []byte) *window {
	w := e.window(false, len(message), options{})
	copy(w.data, message)
	return w
}

func (e *end) receiver(size int) *window { return e.window(true, size, options{}) }

func (w *window) post() *window { return w.postBytes(w.state.Bytes) }

func (w *window) postBytes(n uintptr) *window {
	w.locked(func() {
		w.link.Post(w.state, n)
		w.link.Push(goroutine)
	})
	return w
}

func (w *window) free() {
	w.locked(func() {
		_, err := w.link.Release(goroutine, w.state)
		check(w.t, err)
	})
}

func (w *window) Poll(transfer.Caller) (progress direct.Progress, _ error) {
	w.locked(func() { progress = transfer.ProgressOf(w.link.Advance(goroutine), w.state.Complete) })
	return progress, nil
}

// wait waits on this end alone, so any help that the other end gives is its helper's.
func (w *window) wait(want fault.Code) {
	w.t.Helper()
	check(w.t, w.endpoint.Await(goroutine, deadline, true, w, nil))
	w.locked(func() { w.state.Collect(direct.Idle) })
	if w.state.Fault != want {
		w.t.Fatalf("the transfer ended with fault %d, not %d", w.state.Fault, want)
	}
}

// expect waits for a message, and checks that nothing else was written. It resets the buffer.
func (w *window) expect(message []byte) {
	w.t.Helper()
	w.wait(fault.None)
	if got := w.data[:w.state.Received]; !bytes.Equal(got, message) {
		w.t.Fatalf("received %d bytes that differ from the %d sent", len(got), len(message))
	}
	copy(w.data, bytes.Repeat([]byte{sentinel}, len(message)))
	w.expectUntouched()
}

func (w *window) expectUntouched() {
	w.t.Helper()
	if bytes.Count(w.memory, []byte{sentinel}) != len(w.memory) {
		w.t.Fatal("bytes outside the message were written")
	}
}

func randomBytes(n int) []byte {
	message := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(rand.Uint32()), byte(rand.Uint32())}).Read(message)
	return message
}
