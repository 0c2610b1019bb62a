package tcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"pmr/core/internal/conformance"
	"pmr/core/internal/control"
	"pmr/core/internal/control/gate"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
	"pmr/core/internal/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const deadline = 10 * time.Second

func TestConformance(t *testing.T) {
	for name, subnet := range map[string]string{"IPv4": "127.0.0.0/8", "IPv6": "::1"} {
		for _, apart := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,apart=%v", name, apart), func(t *testing.T) {
				conformance.Run(t, conformance.Subject{Apart: apart, Network: func(host provider.Host) (provider.Network, error) {
					host.Settings.TCPInterface = subnet
					return New(host, apart)
				}})
			})
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newNetwork has no relay above it.
func newNetwork(t *testing.T, interfaces string) *network {
	node := must(control.ListenApart())
	node.Start()
	t.Cleanup(node.Close)
	host := provider.Host{Node: node, Bell: ring.BellAt(must(offheap.Private(ring.BellBytes)).Address)}
	host.Settings.TCPInterface = interfaces
	n := must(New(host, false))
	t.Cleanup(n.Close)
	return n.(*network)
}

func (n *network) address() control.Address { return n.host.Node.Address() }

func (n *network) open(t *testing.T, address control.Address, offer []byte) *wire {
	w := must(n.Open(n.host.Node.Peer(address), offer))
	t.Cleanup(w.Close)
	return w.(*wire)
}

// join returns once both ends have the socket. Only a can dial.
func join(t *testing.T) (a, b *wire) {
	first, second := newNetwork(t, ""), newNetwork(t, "")
	a = first.open(t, second.address(), second.Offer())
	b = second.open(t, control.Address{Socket: first.address().Socket}, first.Offer())
	if err := errors.Join(a.Connect(b.Handshake()), b.Connect(a.Handshake())); err != nil {
		t.Fatal(err)
	}
	if !first.host.Bell.AwaitNudge(deadline) || !second.host.Bell.AwaitNudge(deadline) {
		t.Fatal("the helpers heard of no socket")
	}
	return a, b
}

func TestTheDataPathAllocatesNothing(t *testing.T) {
	a, b := join(t)
	sent, received := []byte("one and two"), make([]byte, 11)
	for _, cut := range []int{len(sent), 4} {
		from, to := slices.Collect(slices.Chunk(sent, cut)), slices.Collect(slices.Chunk(received, cut))
		allocations := testing.AllocsPerRun(100, func() {
			clear(received)
			b.Arm(false)
			must(a.Write(from))
			for must(b.Read(to)) == 0 {
			}
		})
		if allocations > 0 || !bytes.Equal(sent, received) {
			t.Fatalf("got %q with %v allocations", received, allocations)
		}
	}
}

func TestWhatWasDeliveredOutlivesAReset(t *testing.T) {
	a, b := join(t)
	must(b.Write([][]byte{[]byte("never read")}))
	pieces := slices.Repeat([][]byte{{7}}, 2*maxPieces)
	if n := must(a.Write(pieces)); n != maxPieces {
		t.Fatalf("wrote %d bytes", n)
	}
	for !a.Delivered() {
		time.Sleep(time.Millisecond)
	}
	a.Close()
	buffer := [][]byte{make([]byte, 2*maxPieces)}
	for _, err := b.Write(buffer); err == nil; _, err = b.Write(buffer) {
		time.Sleep(time.Millisecond)
	}
	if n, err := b.Read(buffer); n != maxPieces || err != nil {
		t.Fatalf("read %d bytes: %v", n, err)
	}
	if _, err := b.Read(buffer); !errors.Is(err, io.EOF) {
		t.Fatalf("the end gave %v", err)
	}
}

func TestAnArmedWireRingsTheBell(t *testing.T) {
	a, b := join(t)
	bell := b.network.host.Bell
	armed := bell.Arm()
	if !b.Arm(false) || bell.Sleep(armed, 20*time.Millisecond) {
		t.Fatal("it cannot be armed, or rang too early")
	}
	must(a.Write([][]byte{{1}}))
	for start := time.Now(); !bell.Sleep(armed, deadline); {
		if time.Since(start) > deadline {
			t.Fatal("it did not ring")
		}
	}
}

func TestAFailureToConnectListsTheAddresses(t *testing.T) {
	first, second := newNetwork(t, ""), newNetwork(t, "")
	second.Close()
	w := first.open(t, second.address(), second.Offer())
	if w.Connect([]byte{0}) != nil || !first.host.Bell.AwaitNudge(deadline) {
		t.Fatal("the helper heard of no failure")
	}
	for _, call := range []func([][]byte) (int, error){w.Read, w.Write} {
		_, err := call([][]byte{{0}})
		for _, address := range second.offer.Addresses {
			if err == nil || !strings.Contains(err.Error(), address.String()+" (connection refused)") {
				t.Errorf("%v does not list %v", err, address)
			}
		}
	}
}

func TestOffersThatCannotWorkAreRefusedByBothEnds(t *testing.T) {
	four, six := newNetwork(t, "127.0.0.1"), newNetwork(t, "::1")
	if four.Reaches(six.Offer()) == nil || six.Reaches(four.Offer()) == nil {
		t.Error("IPv4 reaches IPv6")
	}
	for _, offer := range []string{"", "{}", `{"a":[],"e":{"p":3}}`, `{"a":["nonsense"],"e":{"p":1}}`} {
		if four.Reaches([]byte(offer)) == nil {
			t.Errorf("%s is reached", offer)
		}
	}
}

func TestTheLargestOfferFits(t *testing.T) {
	long := strings.Repeat("x", 255)
	port := gate.Port{Interface: "eth0", Address: netip.MustParseAddrPort("[fdff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]:65535")}
	site := topology.Site{Host: long, Number: 1 << 30, Lane: 1 << 30, Switches: map[string]string{"eth0": long}}
	if _, encoded := makeOffer(site, slices.Repeat([]gate.Port{port}, gate.MaxAddresses)); len(encoded) > provider.MaxOffer {
		t.Fatalf("it has %d bytes", len(encoded))
	}
}
