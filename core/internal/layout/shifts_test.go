package layout

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
)

// checkShifts gives each part two slots of the memory. The parts are copied up and down in turn.
func checkShifts(t rapid.TB, memory, tables []byte, a Array, first, slotBytes int64, parts int) {
	memory = memory[:int64(2*parts)*slotBytes]
	count(memory)
	want := bytes.Clone(memory)
	var shifts Shifts
	for k := range int64(parts) {
		from, to := (2*k+k%2)*slotBytes+first, (2*k+1-k%2)*slotBytes+first
		const elsewhere = 1 << 30 // where the array lay when its parts were listed
		var part Layout
		if a.Address = elsewhere + uintptr(from); part.Set(&a) != nil {
			t.Fatal("the array was refused")
		}
		shifts.Add(&part, 1, elsewhere, uintptr(to-from))
		for _, offset := range places(a, 0, 0) {
			want[to+offset] = want[from+offset]
		}
	}
	(*[2]uintptr)(offheap.At(offheap.Address(tables)))[1] = offheap.Address(memory)
	shifter := shifts.Shifter(offheap.Address(tables[16:]), offheap.Address(tables))
	if shifter.Run(); !bytes.Equal(memory, want) {
		t.Fatalf("%d parts of the shape %v and the strides %v were shifted wrongly", parts, a.Shape, a.Strides)
	}
}

func TestShiftsOfEveryLength(t *testing.T) {
	memory, tables := arena(t), arena(t)
	lengths := []int64{longestLooped, longestLooped + 1}
	for run := range int64(100) {
		lengths = append(lengths, run+1)
	}
	for _, run := range lengths {
		row := run + 3
		a := Array{Element: element.Bytes, ElementBytes: 1, Shape: []int64{2, 4, 2, 3, run}, Strides: []int64{45 * row, 9 * row, 4 * row, row, 1}}
		for parts := range 4 {
			checkShifts(t, memory, tables, a, 0, 90*row, parts)
		}
	}
}

func TestShiftsOfAnyLayout(t *testing.T) {
	memory, tables := arena(t), arena(t)
	rapid.Check(t, func(t *rapid.T) {
		a, first, dense := drawArray(t)
		if a.Swapped = false; dense > arenaBytes/8 {
			t.Skip()
		}
		checkShifts(t, memory, tables, a, first, dense, rapid.IntRange(1, 4).Draw(t, "parts"))
	})
}
