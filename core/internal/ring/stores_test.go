package ring

import (
	"bytes"
	"testing"

	"pmr/core/internal/offheap"
)

func pages(t *testing.T, size uintptr) []byte {
	mapping, err := offheap.Private(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mapping.Unmap)
	return offheap.Bytes(mapping.Address, size)
}

func counting(t *testing.T, size uintptr) []byte {
	memory := pages(t, size)
	for i := range memory {
		memory[i] = byte(i%251 + 1)
	}
	return memory
}

func TestCopyPastCacheAtEveryAlignment(t *testing.T) {
	from, to := counting(t, 1024)[3:], pages(t, 1024)
	for offset := range lineBytes + 1 {
		for n := range 4 * lineBytes {
			want := make([]byte, len(to))
			copy(want[offset:], from[:n])
			clear(to)
			CopyPastCache(offheap.Address(to[offset:]), offheap.Address(from), uintptr(n))
			if !bytes.Equal(to, want) {
				t.Fatalf("%d bytes at offset %d were copied wrongly", n, offset)
			}
		}
	}
}

func TestEveryKindOfFillCopies(t *testing.T) {
	const size = bypassFrom + 13
	from, to := counting(t, size), pages(t, size)
	for _, votes := range []uint32{0, maxVotes} {
		for turn := range uint32(4) {
			s := storeChoice{payloads: turn, votes: votes}
			clear(to)
			if s.fill(offheap.Address(to), offheap.Address(from), size); !bytes.Equal(to, from) {
				t.Errorf("turn %d with %d votes copied wrongly", turn, votes)
			}
		}
	}
}

func TestTheChoiceFollowsTrialsButNotASingleOne(t *testing.T) {
	const bypassCost, near, far = 20, 25, 60
	var s storeChoice
	for i, trial := range []struct {
		cachedCost uint64
		bypasses   bool
	}{{far, false}, {near, false}, {far, false}, {far, true}, {far, true}, {far, true}, {near, true}, {near, false}} {
		s.record(0, trial.cachedCost)
		if s.record(1, bypassCost); s.bypasses() != trial.bypasses {
			t.Fatalf("after trial %d, bypassing is %v", i, s.bypasses())
		}
	}
}
