package mpi

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/provider"
)

func announcing(size, eagerUpTo int) *fakeMPI {
	return &fakeMPI{size: size, level: boot.ThreadMultiple, eagerUpTo: eagerUpTo, announces: true}
}

func expectNothingLeft(t *testing.T, m *fakeMPI) {
	t.Helper()
	if m.inUse() != 0 || m.released != m.size {
		t.Errorf("%d ranks left %d requests and messages, and released %d hosts", m.size, m.inUse(), m.released)
	}
}

func TestAnEndingLeavesNothingInMPI(t *testing.T) {
	defer func(before int) { tellAllUpTo = before }(tellAllUpTo)
	random := rand.New(rand.NewPCG(3, 4))
	for _, tellAllUpTo = range []int{0, 256} {
		for _, eagerUpTo := range protocols {
			for _, size := range []int{1, 2, 3, 5, 8, 13} {
				m := announcing(size, eagerUpTo)
				members := communicator(t, 9, m.hosts()...)
				for closed, rank := range random.Perm(size) {
					// Some peers have closed by now, and some never open their end.
					for _, peer := range random.Perm(size)[:min(size, 3)] {
						if peer != rank {
							wire := members[rank].open(t, peer)
							write(t, wire, noise(1+random.IntN(500_000)))
							_, _ = wire.Read([][]byte{make([]byte, 10)})
							wire.Close()
						}
					}
					if m.released != 0 {
						t.Fatalf("a host was released when %d of %d ranks had closed", closed, size)
					}
					members[rank].free()
				}
				Finish()
				expectNothingLeft(t, m)
			}
		}
	}
}

func TestALateReaderGetsAllAndThenTheEnd(t *testing.T) {
	m := announcing(3, -1)
	members := communicator(t, 9, m.hosts()...)
	early := members[0].open(t, 1)
	write(t, early, noise(900_000))
	if !early.Delivered() || !early.(*wire).Flushing() {
		t.Fatal("the wire waits for its peer, or has nothing under way")
	}
	early.Close()
	members[0].free()
	for rank, want := range map[int][]byte{1: noise(900_000), 2: nil} { // rank 0 never spoke to rank 2
		late := members[rank].open(t, 0)
		if arrived, err := readAll(late); !bytes.Equal(arrived, want) || err != io.EOF {
			t.Errorf("rank %d read %d bytes, and %v", rank, len(arrived), err)
		}
		late.Close()
		members[rank].free()
	}
	Finish()
	expectNothingLeft(t, m)
}

func TestLaterCommunicatorsReleaseEarlierHosts(t *testing.T) {
	m := announcing(5, 4096)
	for context := range uint64(50) {
		for _, member := range communicator(t, context, m.hosts()...) {
			member.free()
		}
	}
	if m.released < 48*m.size {
		t.Errorf("%d hosts were released", m.released)
	}
	Finish()
}

func TestRanksThatCannotLingerLeaveNothingIfTheyCloseTogether(t *testing.T) {
	defer func(before time.Duration) { grace = before }(grace)
	grace = time.Minute
	m := announcing(3, -1)
	hosts := m.hosts()
	hosts[1].silent = true
	var ranks sync.WaitGroup
	for rank, member := range communicator(t, 9, hosts...) {
		write(t, member.open(t, (rank+1)%3), noise(200_000))
		ranks.Go(member.free)
	}
	ranks.Wait()
	expectNothingLeft(t, m)
}

func TestARankThatCannotLingerGivesUpItsMemoryToALateOne(t *testing.T) {
	defer func(before time.Duration) { grace = before }(grace)
	grace = time.Millisecond
	m := &fakeMPI{size: 2, level: boot.ThreadMultiple}
	members := communicator(t, 9, m.hosts()...)
	write(t, members[0].open(t, 1), noise(200_000))
	members[0].free()
	if arrived, err := readAll(members[1].open(t, 0)); !bytes.Equal(arrived, noise(200_000)) || err != io.EOF || m.released != 1 {
		t.Errorf("%d bytes and %v arrived, and %d hosts were released", len(arrived), err, m.released)
	}
}

func TestAFailedMPIDoesNotHoldUpTheEnd(t *testing.T) {
	for _, callback := range []string{"isend", "irecv", "test", "cancel"} {
		m := announcing(2, 4096)
		members := communicator(t, 9, m.hosts()...)
		write(t, members[0].open(t, 1), noise(10))
		m.failing = callback
		members[0].free()
		members[1].free()
		if Finish(); m.released != 2 {
			t.Errorf("%s: %d hosts were released", callback, m.released)
		}
	}
}

func TestAForbiddenThreadLeavesTheEndingToTheCreator(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	m := announcing(2, 4096)
	m.level = boot.ThreadFunneled
	members := communicator(t, 9, m.hosts()...)
	wires := []provider.Wire{members[0].open(t, 1), members[1].open(t, 0)}
	write(t, wires[0], noise(10))
	done := make(chan struct{})
	go func() {
		for rank, member := range members {
			wires[rank].Close()
			member.free()
		}
		close(done)
	}()
	if <-done; m.started != 1 || m.released != 0 {
		t.Errorf("another thread started %d transfers, and released %d hosts", m.started-1, m.released)
	}
	Finish()
	expectNothingLeft(t, m)
}
