package cart

import (
	"slices"

	"pmr/core/internal/fault"
)

// Direction points from a block to a neighbour: -1, 0 or 1 along each axis.
type Direction [MaxAxes]int8

// Layers says which cells of an array are ghosts. Each slice has an entry for each axis of the grid.
type Layers struct {
	Lower, Upper []int64 // the ghost layers before the block, and after it
	Axes         []int   // the array's dimension that is distributed along the axis
	FacesOnly    bool    // the ghost cells of edges and corners are left alone
}

// maxWidth keeps sums of widths from overflowing. No array is that long.
const maxWidth = 1 << 60

// Check refuses what is wrong on any block of a grid with so many axes.
func (l *Layers) Check(axes int) error {
	if len(l.Lower) != axes || len(l.Upper) != axes || len(l.Axes) != axes {
		return fault.New(fault.Argument, "a halo needs widths and a dimension for each of the grid's %d axes", axes)
	}
	for axis, dimension := range l.Axes {
		switch least, most := min(l.Lower[axis], l.Upper[axis]), max(l.Lower[axis], l.Upper[axis]); {
		case least < 0:
			return fault.New(fault.Argument, "a halo's width along axis %d is %d, which is negative; give 0 or more", axis, least)
		case most > maxWidth:
			return fault.New(fault.Argument, "a halo's width along axis %d is %d, which is past the address space", axis, most)
		case slices.Index(l.Axes, dimension) != axis:
			return fault.New(fault.Argument, "axes lists one dimension twice, for the grid's axis %d and axis %d; give each its own",
				slices.Index(l.Axes, dimension), axis)
		}
	}
	return nil
}

// Directions lists those in which a block has ghost cells to fill, in an order that all ranks share.
// Those that differ only in their last step follow each other.
func (l *Layers) Directions() []Direction {
	all := []Direction{{}}
	for axis := range l.Axes {
		for _, d := range all {
			if l.FacesOnly && d != (Direction{}) {
				break
			}
			if d[axis] = -1; l.Lower[axis] > 0 {
				all = append(all, d)
			}
			if d[axis] = 1; l.Upper[axis] > 0 {
				all = append(all, d)
			}
		}
	}
	return all[1:]
}

// Owned returns how many cells of an array of this shape are the block's own, along an axis.
func (l *Layers) Owned(shape []int64, axis int) int64 {
	return shape[l.Axes[axis]] - l.Lower[axis] - l.Upper[axis]
}

// Box is a part of an array: its first index and its extent along each dimension.
type Box struct{ Start, Shape []int64 }

// Empty reports whether the box has no cells.
func (b Box) Empty() bool { return slices.Contains(b.Shape, 0) }

// Ghosts returns the cells that the neighbour in a direction fills.
func (l *Layers) Ghosts(shape []int64, d Direction) Box {
	b := Box{make([]int64, len(shape)), slices.Clone(shape)}
	for axis, dimension := range l.Axes {
		start, extent := l.Lower[axis], l.Owned(shape, axis)
		if d[axis] < 0 {
			start, extent = 0, l.Lower[axis]
		} else if d[axis] > 0 {
			start, extent = start+extent, l.Upper[axis]
		}
		b.Start[dimension], b.Shape[dimension] = start, extent
	}
	return b
}

// Source returns the cells that fill the ghosts which the neighbour on the opposite side has in this direction.
func (l *Layers) Source(shape []int64, d Direction) Box {
	b := l.Ghosts(shape, d)
	for axis, dimension := range l.Axes {
		b.Start[dimension] -= int64(d[axis]) * l.Owned(shape, axis)
	}
	return b
}
