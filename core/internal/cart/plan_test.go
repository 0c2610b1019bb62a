package cart

import (
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"pmr/core/internal/element"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
)

// job is a global array of int32, spread over a grid. A cell holds its number in it, from 1.
type job struct {
	grid   Grid
	layers Layers
	edges  [][]int64 // by dimension, the global index at which each block begins, and the end
	blocks []*Block
	spare  []byte
}

func (j *job) take(bytes uintptr) uintptr {
	memory := j.spare[:(bytes+15)&^7]
	j.spare = j.spare[len(memory):]
	clear(memory)
	return offheap.Address(memory)
}

func drawJob(t *rapid.T, memory []byte) *job {
	ranks := rapid.IntRange(1, 12).Draw(t, "ranks")
	j := &job{grid: drawGrid(t, ranks), spare: memory}
	axes := len(j.grid.Dims)
	dimensions := indices(axes + rapid.IntRange(0, 1).Draw(t, "further"))
	widths := rapid.SliceOfN(rapid.Int64Range(0, int64(min(3, 8/axes))), axes, axes)
	j.layers = Layers{
		Lower: widths.Draw(t, "lower"), Upper: widths.Draw(t, "upper"),
		Axes: rapid.Permutation(dimensions).Draw(t, "dimensions")[:axes], FacesOnly: rapid.Bool().Draw(t, "faces only"),
	}
	for dimension := range dimensions {
		edges, blocks, least := []int64{0}, 1, int64(1)
		if axis := slices.Index(j.layers.Axes, dimension); axis >= 0 {
			blocks, least = j.grid.Dims[axis], max(1, j.layers.Lower[axis], j.layers.Upper[axis])
		}
		for i := range blocks {
			edges = append(edges, edges[i]+least+rapid.Int64Range(0, []int64{3000, 600, 30, 5, 2, 1, 1}[len(dimensions)-1]).Draw(t, "extent"))
		}
		j.edges = append(j.edges, edges)
	}
	for rank := range ranks {
		a := layout.Array{Element: element.Int32, ElementBytes: 4, Shape: make([]int64, len(dimensions)), Strides: make([]int64, len(dimensions))}
		bytes := int64(4)
		for _, dimension := range rapid.Permutation(dimensions).Draw(t, "memory order") {
			first, end := j.reach(rank, dimension)
			a.Shape[dimension], a.Strides[dimension] = end-first, bytes
			bytes *= end - first
		}
		a.Address = j.take(uintptr(bytes))
		j.blocks = append(j.blocks, &Block{Grid: &j.grid, Layers: &j.layers, Rank: rank, Arrays: []layout.Array{a}})
	}
	return j
}

func indices(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

// reach returns the global indices that a rank's array covers, its ghosts included.
func (j *job) reach(rank, dimension int) (first, end int64) {
	axis := slices.Index(j.layers.Axes, dimension)
	if axis < 0 {
		return 0, j.edges[dimension][1]
	}
	at := j.grid.Coords(rank)[axis]
	return j.edges[dimension][at] - j.layers.Lower[axis], j.edges[dimension][at+1] + j.layers.Upper[axis]
}

// visit gives each cell of a block with its number, which is 0 past an open edge, and the count
// of axes along which it is a ghost.
func (j *job) visit(b *Block, do func(cell *int32, number int32, ghostly int)) {
	a := &b.Arrays[0]
	var walk func(dimension int, address uintptr, number int64, inside bool, ghostly int)
	walk = func(dimension int, address uintptr, number int64, inside bool, ghostly int) {
		if dimension == len(a.Shape) {
			if number++; !inside {
				number = 0
			}
			do((*int32)(offheap.At(address)), int32(number), ghostly)
			return
		}
		first, end := j.reach(b.Rank, dimension)
		axis, total := slices.Index(j.layers.Axes, dimension), slices.Max(j.edges[dimension])
		for at := first; at < end; at, address = at+1, address+uintptr(a.Strides[dimension]) {
			ghost := 0
			if axis >= 0 && (at < first+j.layers.Lower[axis] || at >= end-j.layers.Upper[axis]) {
				ghost = 1
			}
			walk(dimension+1, address, number*total+(at+total)%total, inside && (at >= 0 && at < total || j.grid.Periodic[axis]), ghostly+ghost)
		}
	}
	walk(0, a.Address, 0, true, 0)
}

func (j *job) origins(b *Block) uintptr {
	table := j.take(unsafe.Sizeof(uintptr(0)))
	*(*uintptr)(offheap.At(table)) = b.Arrays[0].Address
	return table
}

func (j *job) cursor(b *Block, boxes *layout.Boxes) *layout.Cursor {
	c := new(layout.Cursor)
	c.SetBoxes(boxes, j.take(boxes.Footprint()), j.origins(b))
	c.Rewind()
	return c
}

func (j *job) plan(t *rapid.T, b *Block) *Plan {
	peers := map[int][]Outline{}
	for _, peer := range b.Peers() {
		if peers[peer] = j.blocks[peer].Outlines(); !slices.Contains(j.blocks[peer].Peers(), b.Rank) {
			t.Fatalf("rank %d is a peer of rank %d, but not the other way round", peer, b.Rank)
		}
	}
	plan, err := b.Plan(peers)
	for _, err := range []error{err, b.CheckThickness(), b.CheckFit(peers)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return plan
}

// exchange passes each pair's messages through a queue.
func (j *job) exchange(t *rapid.T) {
	queues, plans := map[[2]int][][]byte{}, []*Plan{}
	for rank, b := range j.blocks {
		plans = append(plans, j.plan(t, b))
		for _, m := range plans[rank].Sends {
			packed := j.take(m.Boxes.Bytes())
			j.cursor(b, &m.Boxes).Move(layout.Pack, packed, m.Boxes.Bytes())
			queues[[2]int{rank, m.Peer}] = append(queues[[2]int{rank, m.Peer}], offheap.Bytes(packed, m.Boxes.Bytes()))
		}
	}
	for rank, b := range j.blocks {
		for _, m := range plans[rank].Receives {
			pair := [2]int{m.Peer, rank}
			if len(queues[pair]) == 0 || uintptr(len(queues[pair][0])) != m.Boxes.Bytes() {
				t.Fatalf("rank %d does not send what rank %d expects", m.Peer, rank)
			}
			j.cursor(b, &m.Boxes).Move(layout.Unpack, offheap.Address(queues[pair][0]), m.Boxes.Bytes())
			if queues[pair] = queues[pair][1:]; len(queues[pair]) == 0 {
				delete(queues, pair)
			}
		}
		local := &plans[rank].Local
		shifter := local.Shifter(j.take(local.Footprint()), j.origins(b))
		shifter.Run()
	}
	if len(queues) > 0 {
		t.Fatal("some messages have no receive")
	}
}

func TestPlansPadTheGlobalArray(t *testing.T) {
	memory, err := offheap.Private(1 << 30)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Unmap()
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t, offheap.Bytes(memory.Address, memory.Bytes))
		for _, b := range j.blocks {
			j.visit(b, func(cell *int32, number int32, ghostly int) {
				if *cell = number; ghostly > 0 {
					*cell = int32(-1 - b.Rank)
				}
			})
		}
		j.exchange(t)
		for _, b := range j.blocks {
			j.visit(b, func(cell *int32, number int32, ghostly int) {
				if number == 0 || ghostly > 1 && j.layers.FacesOnly {
					number = int32(-1 - b.Rank)
				}
				if *cell != number {
					t.Fatalf("rank %d has %d in place of %d", b.Rank, *cell, number)
				}
			})
		}
	})
}

func TestSixAxesHaveFewPeers(t *testing.T) {
	g, _ := New(2, make([]int, MaxAxes), slices.Repeat([]bool{true}, MaxAxes))
	ones := slices.Repeat([]int64{1}, MaxAxes)
	a := layout.Array{Address: 4096, Element: element.Int8, ElementBytes: 1, Shape: []int64{3, 3, 3, 3, 3, 3}, Strides: []int64{243, 81, 27, 9, 3, 1}}
	b := Block{Grid: &g, Layers: &Layers{Lower: ones, Upper: ones, Axes: indices(MaxAxes)}, Arrays: []layout.Array{a}}
	plan, err := b.Plan(map[int][]Outline{1: b.Outlines()})
	if err != nil || len(b.Layers.Directions()) != 728 || len(plan.Sends) != 1 || len(plan.Receives) != 1 || plan.Local.Bytes() != 242 {
		t.Errorf("%+v, %v", plan, err)
	}
}
