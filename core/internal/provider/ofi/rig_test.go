//go:build ofi && cgo

package ofi

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pmr/core/internal/control"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
)

// tests/network/test_ofi.py names the providers that need a test bed.
var (
	providers  = flag.String("providers", "tcp;ofi_rxm,shm,udp;ofi_rxd", "libfabric's providers to test")
	interfaces = flag.String("interfaces", "lo", "PMR_TCP_INTERFACE")
)

const deadline = 30 * time.Second

func forEachProvider(t *testing.T, test func(t *testing.T, s settings.Settings)) {
	for name := range strings.SplitSeq(*providers, ",") {
		t.Run(name, func(t *testing.T) { test(t, settings.Settings{OFIProvider: name, TCPInterface: *interfaces}) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// process stands for a rank.
type process struct {
	*network
	node *control.Node
}

func newHost(t testing.TB, s settings.Settings) provider.Host {
	node, err := control.Listen()
	must(t, err)
	node.Start()
	t.Cleanup(node.Close)
	return provider.Host{Node: node, Settings: s, Warn: func(text string) { t.Error("warned:", text) }}
}

var endpoints int

// newDistinct is newNetwork. Without an adapter, psm2 makes its address of the process id, unless
// it is told to use a rank.
func newDistinct(host provider.Host, rma bool) (provider.Network, error) {
	endpoints++
	defer setVariable("PSM2_ADDR_FMT", "1")()
	defer setVariable("MPI_LOCALRANKID", strconv.Itoa(endpoints))()
	made, err := newNetwork(host, rma)
	if err == nil && host.Settings.OFIProvider == "psm2" {
		return leftOpen{made}, nil
	}
	return made, err
}

// leftOpen spares psm2's wait for its peers to close, which in one process they cannot meanwhile.
type leftOpen struct{ provider.Network }

func (leftOpen) Close() {}

func newProcess(t testing.TB, s settings.Settings) process {
	host := newHost(t, s)
	made, err := newDistinct(host, true)
	must(t, err)
	t.Cleanup(made.Close)
	if open, ok := made.(leftOpen); ok {
		made = open.Network
	}
	return process{made.(*network), host.Node}
}

func (p process) open(t testing.TB, to process) provider.Wire {
	must(t, p.Reaches(to.Offer()))
	w, err := p.Open(p.node.Peer(to.node.Address()), to.Offer())
	must(t, err)
	t.Cleanup(w.Close)
	return w
}

// join returns both ends of a wire that has carried a message each way.
func join(t testing.TB, a, b process) (near, far provider.Wire) {
	near, far = a.open(t, b), b.open(t, a)
	must(t, near.Connect(far.Handshake()))
	must(t, far.Connect(near.Handshake()))
	carry(t, near, far, []byte("ping"))
	carry(t, far, near, []byte("pong"))
	return near, far
}

func plain(w provider.Wire) *wire {
	if f, ok := w.(fetcher); ok {
		return f.wire
	}
	return w.(*wire)
}

// until polls wires until a condition holds.
func until(t testing.TB, done func() bool, driven ...provider.Wire) {
	t.Helper()
	for start := time.Now(); !done(); {
		for _, w := range driven {
			_, err := w.Read(nil)
			must(t, err)
		}
		if time.Since(start) > deadline {
			t.Fatal("nothing moves")
		}
	}
}

// carry moves bytes over a wire, with a goroutine at each end: psm2 connects only to an end that polls.
func carry(t testing.TB, from, to provider.Wire, data []byte) {
	t.Helper()
	stop, failure := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for rest := data; err == nil; {
			select {
			case <-stop:
				failure <- nil
				return
			default:
			}
			n := 0
			if len(rest) > 0 {
				n, err = from.Write([][]byte{rest})
			}
			if rest = rest[n:]; n == 0 && err == nil {
				_, err = from.Read(nil)
				time.Sleep(time.Microsecond)
			}
		}
		failure <- err
	}()
	defer func() {
		close(stop)
		must(t, <-failure)
	}()
	expect(t, to, data)
}

func expect(t testing.TB, w provider.Wire, want []byte, driven ...provider.Wire) {
	t.Helper()
	got, filled := make([]byte, len(want)+1), 0
	until(t, func() bool {
		n, err := w.Read([][]byte{got[filled:]})
		must(t, err)
		filled += n
		return filled >= len(want)
	}, driven...)
	if string(got[:filled]) != string(want) {
		t.Fatalf("read %d bytes that differ from the %d written", filled, len(want))
	}
}

// randomMemory returns bytes outside the Go heap.
func randomMemory(t testing.TB, bytes int) []byte {
	mapping, err := offheap.Private(uintptr(bytes))
	must(t, err)
	t.Cleanup(mapping.Unmap)
	memory := offheap.Bytes(mapping.Address, uintptr(bytes))
	_, _ = rand.NewChaCha8([32]byte{byte(rand.Uint32()), byte(rand.Uint32())}).Read(memory)
	return memory
}
