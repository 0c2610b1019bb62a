package reduce

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"pmr/core/internal/element"
)

func TestExactlyTheAllowedPairsHaveKernels(t *testing.T) {
	supported := cpu.X86.HasAVX2 && cpu.X86.HasF16C
	for kind := range element.TypeCount + 2 {
		for op := range element.OpCount + 2 {
			if got, want := Vector(kind, op) != 0, supported && kind.Has(op); got != want {
				t.Errorf("%v has a kernel: %v, want %v", pair{kind, op}, got, want)
			}
		}
	}
}

func TestVersionsAgreeOnSpecialAndRandomValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range pairs() {
		left, right := specialPairs(p.t)
		left, right = append(left, mixture(random, p.t, 20_001)...), append(right, mixture(random, p.t, 20_001)...)
		want := p.run(p.portable, left, right)
		p.check(t, left, right, want)

		// One element at a time takes a kernel's last loop.
		oneByOne, size := make([]byte, len(want)), int(p.t.Size())
		for name, f := range p.versions() {
			for i := 0; i < len(want); i += size {
				f(start(oneByOne[i:]), start(left[i:]), start(right[i:]), 1)
			}
			if !bytes.Equal(oneByOne, want) {
				t.Errorf("%s %v differs one element at a time", name, p)
			}
		}
	}
}

// guardedPage returns a page between two that fault.
func guardedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(pages); err != nil {
			t.Error(err)
		}
	})
	if err := unix.Mprotect(pages[size:2*size], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return pages[size : 2*size]
}

func TestEveryLengthAlignmentAndAliasingStaysInBounds(t *testing.T) {
	pages := [3][]byte{guardedPage(t), guardedPage(t), guardedPage(t)}
	sentinels := bytes.Repeat([]byte{0xa5}, len(pages[0]))
	expected := [3][]byte{bytes.Clone(sentinels), bytes.Clone(sentinels), bytes.Clone(sentinels)}
	random := rand.New(rand.NewPCG(3, 4))

	// Which page holds dst, left and right.
	aliasings := [][3]int{{0, 1, 2}, {1, 1, 2}, {2, 1, 2}, {1, 1, 1}}
	for _, p := range pairs() {
		for count := range 101 {
			values := [3][]byte{nil, mixture(random, p.t, count), mixture(random, p.t, count)}
			length := len(values[1])
			last := len(sentinels) - length
			odd := [3]int{1 + 2*random.IntN(32), 1 + random.IntN(64), 1 + random.IntN(64)}
			for _, offsets := range [][3]int{{0, 0, 0}, {last, last, last}, odd} {
				for _, roles := range aliasings {
					for i := range expected {
						copy(expected[i], sentinels)
						copy(expected[i][offsets[i]:], values[i])
					}
					want := p.run(p.portable, values[roles[1]], values[roles[2]])
					copy(expected[roles[0]][offsets[roles[0]]:], want)

					for name, f := range p.versions() {
						var arrays [3][]byte
						for i := range pages {
							copy(pages[i], sentinels)
							arrays[i] = pages[i][offsets[i]:]
							copy(arrays[i], values[i])
						}
						f(start(arrays[roles[0]]), start(arrays[roles[1]]), start(arrays[roles[2]]), uintptr(count))
						for i := range pages {
							if !bytes.Equal(pages[i], expected[i]) {
								t.Fatalf("%s %v, %d elements, offsets %v, pages %v: page %d is wrong", name, p, count, offsets, roles, i)
							}
						}
					}
				}
			}
		}
	}
}

func TestNoElementsNeedNoMemory(t *testing.T) {
	for _, p := range pairs() {
		for name, f := range p.versions() {
			if allocations := testing.AllocsPerRun(1, func() { f(nil, nil, nil, 0) }); allocations != 0 {
				t.Errorf("%s %v allocates", name, p)
			}
		}
	}
}

func benchmark(b *testing.B, p pair, length int) {
	// Operands at different offsets in a page avoid false dependences between loads and stores.
	stride := (length+4095)&^4095 + 320
	memory := bytes.Repeat([]byte{0x3c}, max(3*stride, 1<<16))
	dst, left, right := start(memory), start(memory[stride:]), start(memory[2*stride:])
	count := uintptr(length) / p.t.Size()
	name := fmt.Sprintf("%v/%dB/", p, length)
	if k := Vector(p.t, p.op); k != 0 {
		b.Run(name+"vector", func(b *testing.B) {
			b.SetBytes(int64(length))
			for range b.N {
				k.Apply(dst, left, right, count)
			}
		})
	}
	b.Run(name+"portable", func(b *testing.B) {
		b.SetBytes(int64(length))
		for range b.N {
			Portable(p.t, p.op, dst, left, right, count)
		}
	})
}

func BenchmarkLengths(b *testing.B) {
	for _, length := range []int{8, 24, 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20} {
		benchmark(b, pair{element.Float64, element.Sum}, length)
		b.Run(fmt.Sprintf("copy/%dB", length), func(b *testing.B) {
			to, from := make([]byte, length), bytes.Repeat([]byte{1}, length)
			b.SetBytes(int64(length))
			for b.Loop() {
				copy(to, from)
			}
		})
	}
}

func BenchmarkPairs(b *testing.B) {
	for _, p := range pairs() {
		benchmark(b, p, 4<<10)
	}
}
