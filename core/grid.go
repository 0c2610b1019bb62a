package core

import (
	"fmt"
	"slices"

	"pmr/core/internal/cart"
	"pmr/core/internal/collective"
	"pmr/core/internal/fault"
)

// MaxAxes is the most axes that a grid has.
const MaxAxes = cart.MaxAxes

// This does not compile unless a rank past an open edge is the null rank.
var _ = [1]struct{}{}[cart.Outside-NullRank]

// grid gives the ranks of a communicator coordinates.
type grid struct {
	cart.Grid
	// channelID names the channels of halos. It changes once the ranks may have opened unequally many.
	channelID int32
}

// CheckAxes refuses a number of axes that no grid has.
func (c *Comm) CheckAxes(axes int) error {
	if err := cart.CheckAxes(axes); err != nil {
		return c.wrap(err)
	}
	return nil
}

// Cart makes a grid of the same ranks, and chooses the dims that are 0. A nil periodic is open all
// round. It is collective.
func (c *Comm) Cart(caller Caller, dims []int, periodic []bool) (*Comm, error) {
	g, err := cart.New(c.size, dims, periodic)
	if err != nil {
		return nil, c.wrap(err)
	}
	terms := []string{fmt.Sprint("dims ", g.Dims)}
	for axis, wraps := range g.Periodic {
		terms = append(terms, fmt.Sprintf("%s axis %d", either(wraps, "a periodic", "an open"), axis))
	}
	return c.derive(caller, &grid{Grid: g}, func() ([]int, error) {
		return nil, council{c, caller, collective.Cart}.agree("grid", terms)
	})
}

// CheckGrid returns an error unless the communicator is a grid.
func (c *Comm) CheckGrid() error {
	if c.grid == nil {
		return c.fail(fault.Argument, "the communicator is not a grid; make one of it with cart")
	}
	return nil
}

// Dims returns the number of ranks along each axis, or nil for a communicator that is no grid.
func (c *Comm) Dims() []int {
	if c.grid == nil {
		return nil
	}
	return slices.Clone(c.grid.Dims)
}

// Periodic returns which axes wrap around, or nil for a communicator that is no grid.
func (c *Comm) Periodic() []bool {
	if c.grid == nil {
		return nil
	}
	return slices.Clone(c.grid.Periodic)
}

// Coords returns those of a rank.
func (c *Comm) Coords(rank int) ([]int, error) {
	if err := c.CheckGrid(); err != nil {
		return nil, err
	}
	if rank < 0 || rank >= c.size {
		return nil, c.fail(fault.Argument, "rank %d is out of range; give one from 0 to %d", rank, c.size-1)
	}
	return c.grid.Coords(rank), nil
}

// RankAt wraps coordinates around periodic axes, and gives the null rank past an open edge.
func (c *Comm) RankAt(coords []int) (int, error) {
	if err := c.CheckGrid(); err != nil {
		return NullRank, err
	}
	if len(coords) != len(c.grid.Dims) {
		return NullRank, c.fail(fault.Argument, "%d coordinates do not fit a grid of %d axes", len(coords), len(c.grid.Dims))
	}
	return c.grid.Rank(coords), nil
}

// Neighbor returns the rank so many steps from this one along an axis, as RankAt does.
func (c *Comm) Neighbor(axis, shift int) (int, error) {
	if err := c.CheckGrid(); err != nil {
		return NullRank, err
	}
	if axes := len(c.grid.Dims); axis < 0 || axis >= axes {
		return NullRank, c.fail(fault.Argument, "the grid has no axis %d; give one from axis 0 to axis %d", axis, axes-1)
	}
	var along cart.Direction
	along[axis] = 1
	return c.grid.Toward(c.rank, along, shift), nil
}
