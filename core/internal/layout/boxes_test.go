package layout

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"pmr/core/internal/offheap"
)

func count(memory []byte) {
	for i := range memory {
		memory[i] = byte(i%251 + 1)
	}
}

func TestRunsOfEveryLength(t *testing.T) {
	memory, packed := arena(t)[:16<<10], arena(t)
	count(memory)
	lengths := []int64{longestLooped, longestLooped + 1}
	for run := range int64(100) {
		lengths = append(lengths, run+1)
	}
	for _, run := range lengths {
		for _, rows := range []int64{2, 3} {
			a := Array{Address: offheap.Address(memory), Shape: []int64{2, rows, run}, Strides: []int64{8000, run + 3, 1}}
			var c Cursor
			if err := c.Set(&a); err != nil {
				t.Fatal(err)
			}
			for _, at := range []int{0, 1, 4, 8} {
				a.ElementBytes = 1
				want := make([]byte, at, int(c.Bytes)+100)
				for _, offset := range places(a, 0, 0) {
					want = append(want, memory[offset])
				}
				for _, direction := range []Direction{Pack, PackPastCache} {
					clear(packed[:cap(want)])
					c.Rewind()
					if c.Move(direction, offheap.Address(packed[at:]), c.Bytes); !bytes.Equal(packed[:cap(want)], want[:cap(want)]) {
						t.Fatalf("%d runs of %d bytes were packed wrongly at %d, in direction %d", rows, run, at, direction)
					}
				}
			}
		}
	}
}

// Each box is an array of its own, in its own slot of the memory.
func TestBoxesMoveAsTheirArraysWouldInTurn(t *testing.T) {
	const slotBytes = 2 << 20
	memory, packedMemory, tables := arena(t), arena(t), arena(t)
	rapid.Check(t, func(t *rapid.T) {
		type drawn struct {
			Array
			first, dense int64
		}
		arrays := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (d drawn) {
			d.Array, d.first, d.dense = drawArray(t)
			return d
		}).Filter(func(d drawn) bool { return d.dense < slotBytes }), 1, arenaBytes/slotBytes).Draw(t, "arrays")
		slices.SortStableFunc(arrays, func(a, b drawn) int { return cmp.Compare(b.Element.WordSize(), a.Element.WordSize()) })

		var boxes Boxes
		var offsets []int64
		origins := (*[arenaBytes / slotBytes]uintptr)(offheap.At(offheap.Address(tables)))
		for i, a := range arrays {
			const elsewhere = 1 << 30 // where the array lay when its box was listed
			var part Layout
			if a.Address = elsewhere + uintptr(a.first); part.Set(&a.Array) != nil {
				t.Fatal("the array was refused")
			}
			boxes.Add(&part, i, elsewhere)
			origins[i] = offheap.Address(memory[i*slotBytes:])
			offsets = append(offsets, places(a.Array, int64(i*slotBytes)+a.first, 0)...)
			clear(memory[i*slotBytes:][:a.dense+1])
		}
		var c Cursor
		c.SetBoxes(&boxes, offheap.Address(tables[64:]), offheap.Address(tables))
		inFragments := func(direction Direction, packed []byte) {
			for c.Rewind(); len(packed) > 0; {
				n := min(len(packed), 8*rapid.IntRange(1, 400).Draw(t, "words"))
				c.Move(direction, offheap.Address(packed), uintptr(n))
				packed = packed[n:]
			}
		}

		packed := packedMemory[:c.Bytes]
		count(packed)
		original := bytes.Clone(packed)
		inFragments(Unpack, packed)
		for i, offset := range offsets {
			if memory[offset] != original[i] {
				t.Fatalf("byte %d was unpacked wrongly", i)
			}
		}
		clear(packed)
		if inFragments(Pack, packed); !bytes.Equal(packed, original) {
			t.Fatal("packed wrongly")
		}
	})
}
