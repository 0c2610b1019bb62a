package mpi

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"pmr/core/internal/boot"
	"pmr/core/internal/provider"
)

var protocols = map[string]int{"eager": math.MaxInt, "mixed": 4096, "rendezvous": -1}

// member is one rank of a communicator.
type member struct {
	provider.Network
	host   *fakeHost
	offers [][]byte
}

// communicator makes a network on each host, as the core does.
func communicator(t *testing.T, context uint64, hosts ...*fakeHost) []*member {
	members, offers := make([]*member, len(hosts)), make([][]byte, len(hosts))
	for rank, host := range hosts {
		network, err := New(provider.Host{}, host, context)
		if err != nil {
			t.Fatal(err)
		}
		members[rank], offers[rank] = &member{network, host, offers}, network.Offer()
	}
	for _, m := range members {
		for _, offer := range offers {
			if err := m.Reaches(offer); err != nil {
				t.Fatal(err)
			}
		}
	}
	return members
}

func (m *fakeMPI) hosts() (hosts []*fakeHost) {
	for rank := range m.size {
		hosts = append(hosts, m.host(rank))
	}
	return hosts
}

func (m *member) open(t *testing.T, peer int) provider.Wire {
	wire, err := m.Open(nil, m.offers[peer])
	if err != nil {
		t.Fatal(err)
	}
	return wire
}

// free closes the network, and then the job.
func (m *member) free() {
	m.Close()
	m.host.Release()
}

func twoWires(t *testing.T, m *fakeMPI, context uint64) (a, b provider.Wire) {
	m.size, m.level = 2, boot.ThreadSerialized
	members := communicator(t, context, m.hosts()...)
	return members[0].open(t, 1), members[1].open(t, 0)
}

func noise(length int) []byte {
	data := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func write(t *testing.T, wire provider.Wire, data []byte) {
	t.Helper()
	if n, err := wire.Write([][]byte{data}); n != len(data) || err != nil {
		t.Fatalf("wrote %d of %d bytes: %v", n, len(data), err)
	}
}

// readAll reads until nothing comes.
func readAll(wire provider.Wire) (all []byte, err error) {
	buffer := make([]byte, 100_000)
	for {
		n, err := wire.Read([][]byte{buffer})
		if all = append(all, buffer[:n]...); n == 0 {
			return all, err
		}
	}
}

func TestAStreamSurvivesAnyCutting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cut := func(data []byte) (pieces [][]byte) {
		for count := 1 + random.IntN(4); count > 0 && len(data) > 0; count-- {
			lengths := []int{1, 1 + random.IntN(300), chunkBytes - markBytes, chunkBytes, 1 + random.IntN(1<<19)}
			length := min(lengths[random.IntN(len(lengths))], len(data))
			pieces, data = append(pieces, data[:length]), data[length:]
		}
		return pieces
	}
	sent := noise(12 << 20)
	for name, eagerUpTo := range protocols {
		a, b := twoWires(t, &fakeMPI{eagerUpTo: eagerUpTo}, 5)
		arrived := make([]byte, len(sent))
		for written, read := 0, 0; read < len(sent); {
			n, writeErr := a.Write(cut(sent[written:]))
			m, readErr := b.Read(cut(arrived[read:]))
			if written, read = written+n, read+m; writeErr != nil || readErr != nil {
				t.Fatal(name, writeErr, readErr)
			}
		}
		if !bytes.Equal(arrived, sent) || !a.Delivered() {
			t.Errorf("%s: the stream differs, or is not delivered", name)
		}
	}
}

func TestAStalledMPILosesNothingAndItsMemoryReturns(t *testing.T) {
	m := &fakeMPI{stalled: true}
	a, b := twoWires(t, m, 5)
	sent := noise(20 << 20)
	write(t, a, sent)
	if early, err := readAll(b); len(early) > 0 || err != nil || a.Delivered() {
		t.Fatalf("%d bytes arrived: %v", len(early), err)
	}
	m.stalled = false
	if arrived, err := readAll(b); !bytes.Equal(arrived, sent) || err != nil || !a.Delivered() {
		t.Errorf("%d of %d bytes arrived: %v", len(arrived), len(sent), err)
	}
	if out := &a.(*wire).out; len(out.blocks)+len(out.spare) > spareBlocks {
		t.Errorf("%d blocks are kept", len(out.blocks)+len(out.spare))
	}
}

func TestCancelRacesWithArrival(t *testing.T) {
	m := &fakeMPI{}
	a, b := twoWires(t, m, 5)
	_, _ = readAll(b)
	write(t, a, noise(10))
	if b.(*wire).in.release(); !a.Delivered() || m.inUse() != 0 {
		t.Errorf("%d requests are left", m.inUse())
	}
}

func TestAStaleChunkIsNotTakenForData(t *testing.T) {
	for _, next := range []uint64{6, 5 + tagPairs, math.MaxUint64} { // the second has the same tags
		m := &fakeMPI{}
		old, _ := twoWires(t, m, 5)
		write(t, old, []byte("stale"))
		old.Close()
		a, b := twoWires(t, m, next)
		write(t, a, []byte("fresh"))
		if arrived, err := readAll(b); string(arrived) != "fresh" || err != nil {
			t.Errorf("context %d: %q, %v", next, arrived, err)
		}
	}
}

func TestAFailingCallbackNamesThePeerAndTheCause(t *testing.T) {
	for callback, words := range map[string]string{"isend": "send to rank 1", "irecv": "receive from rank 1", "test": "receive from rank 1"} {
		m := &fakeMPI{failing: callback}
		a, _ := twoWires(t, m, 5)
		_, _ = a.Write([][]byte{{1}})
		_, err := readAll(a)
		if !errors.Is(err, errInjected) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), words) || a.Delivered() {
			t.Errorf("%s: %v", callback, err)
		}
		a.Close()
	}
}

func TestWhatArrivedIsReadBeforeAFailure(t *testing.T) {
	m := &fakeMPI{}
	a, b := twoWires(t, m, 5)
	_, _ = readAll(b)
	sent := noise(receivesAhead * (chunkBytes - markBytes))
	write(t, a, sent)
	m.failing = "irecv"
	if arrived, err := readAll(b); !bytes.Equal(arrived, sent) || !errors.Is(err, errInjected) {
		t.Errorf("%d of %d bytes, and %v", len(arrived), len(sent), err)
	}
}

func TestAnUnusedWireCostsNothingAndAUsedOneAllocatesNothing(t *testing.T) {
	m := &fakeMPI{}
	a, b := twoWires(t, m, 5)
	if w := a.(*wire); m.started != 0 || w.in.slots.Bytes != 0 || len(w.out.blocks) != 0 {
		t.Error("opening took requests or memory")
	}
	out, in := [][]byte{noise(32), noise(100_000)}, [][]byte{make([]byte, 100_032)}
	if count := testing.AllocsPerRun(100, func() {
		written, _ := a.Write(out)
		if read, _ := b.Read(in); read != written || !a.Delivered() {
			t.Fatalf("read %d of %d bytes", read, written)
		}
	}); count != 0 {
		t.Errorf("%v allocations for each message", count)
	}
}

func TestCallersFollowTheThreadLevel(t *testing.T) {
	for level, want := range []provider.Callers{provider.CreatorThread, provider.CreatorThread, provider.ProgramThreads, provider.Anybody} {
		m := &fakeMPI{size: 1, level: level}
		if traits := communicator(t, 1, m.host(0))[0].Traits(); traits.Callers != want || !traits.Borrowed {
			t.Errorf("level %d: %+v", level, traits)
		}
	}
}

func TestCommunicatorsTakeTurnsBelowMultiple(t *testing.T) {
	var threads sync.WaitGroup
	for context := range uint64(4) {
		a, b := twoWires(t, &fakeMPI{}, context)
		threads.Go(func() {
			out, in := [][]byte{noise(5000)}, [][]byte{make([]byte, 5000)}
			for range 20000 {
				_, _ = a.Write(out)
				_, _ = b.Read(in)
			}
		})
	}
	if threads.Wait(); overlaps.Load() != 0 {
		t.Errorf("%d calls overlapped", overlaps.Load())
	}
}

func TestAnOfferOfAnotherKindIsRefused(t *testing.T) {
	m := &fakeMPI{size: 1}
	only := communicator(t, 1, m.host(0))[0]
	for _, offer := range [][]byte{nil, {0}, {1, 0, 0, 0, 1}, {255, 255, 255, 255, 1}} {
		if _, err := only.Open(nil, offer); err == nil {
			t.Errorf("opened a wire to %v", offer)
		}
	}
}
