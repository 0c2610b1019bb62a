// Package cart is the geometry of grids and halos: pure functions of ranks, coordinates and extents.
package cart

import (
	"slices"

	"pmr/core/internal/fault"
)

const (
	// MaxAxes limits a grid's axes.
	MaxAxes = 6
	// Outside is the rank past an open edge.
	Outside = -2
)

// Grid gives ranks coordinates, in row-major order.
type Grid struct {
	Dims     []int
	Periodic []bool
}

// CheckAxes refuses a number of axes that no grid has.
func CheckAxes(axes int) error {
	if axes < 1 || axes > MaxAxes {
		return fault.New(fault.Argument, "a grid of %d axes is not possible; give 1 to %d", axes, MaxAxes)
	}
	return nil
}

// New lays ranks out on a grid, and chooses the dims that are 0. A nil periodic is open all round.
func New(ranks int, dims []int, periodic []bool) (Grid, error) {
	if err := CheckAxes(len(dims)); err != nil {
		return Grid{}, err
	}
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	if len(periodic) != len(dims) {
		return Grid{}, fault.New(fault.Argument, "dims has %d entries and periodic %d; give both one for each axis", len(dims), len(periodic))
	}
	if i := slices.IndexFunc(dims, func(n int) bool { return n < 0 }); i >= 0 {
		return Grid{}, fault.New(fault.Argument, "dims is %d along axis %d, which is negative; give the number of ranks, or 0 to have it chosen", dims[i], i)
	}
	g := Grid{slices.Clone(dims), slices.Clone(periodic)}
	if !fillDims(g.Dims, ranks) {
		remedy := "make their product %d, or give 0 for those to be chosen"
		if slices.Contains(dims, 0) {
			remedy = "make the product of those that are not 0 divide %d"
		}
		return Grid{}, fault.New(fault.Argument, "a grid with dims %v cannot have the communicator's %d ranks; "+remedy+"%s", dims, ranks, ranks, fault.IfAlone(ranks))
	}
	return g, nil
}

// Coords returns those of a rank in the grid.
func (g *Grid) Coords(rank int) []int {
	coords := make([]int, len(g.Dims))
	for axis, n := range slices.Backward(g.Dims) {
		coords[axis], rank = rank%n, rank/n
	}
	return coords
}

// Rank wraps coordinates around periodic axes, and gives Outside past an open edge.
func (g *Grid) Rank(coords []int) (rank int) {
	for axis, n := range g.Dims {
		at := coords[axis]
		if g.Periodic[axis] {
			at = (at%n + n) % n
		} else if at < 0 || at >= n {
			return Outside
		}
		rank = rank*n + at
	}
	return rank
}

// Toward returns the rank that lies so many steps in a direction from another, or Outside.
func (g *Grid) Toward(rank int, d Direction, steps int) int {
	coords := g.Coords(rank)
	for axis := range coords {
		coords[axis] += steps * int(d[axis])
	}
	return g.Rank(coords)
}
