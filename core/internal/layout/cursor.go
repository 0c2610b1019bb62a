package layout

// Direction says which way Cursor.Move copies.
type Direction uint8

// The directions.
const (
	Pack Direction = iota
	Unpack
	// PackPastCache packs with stores that bypass the cache, where it can. The caller fences them.
	PackPastCache
)

// Cursor walks an array's bytes in index order, a piece at a time, or those of several boxes in
// turn. The direct entry may use it.
type Cursor struct {
	run    uintptr // the address of the current run
	offset uintptr // within that run
	Layout
	chain
	piece slab
	index [maxAxes]uintptr
}

// Rewind goes to the first element.
//
//go:nosplit
func (c *Cursor) Rewind() {
	if c.firstBox != 0 {
		c.nextBox, c.leftInBox = c.firstBox, 0
		return
	}
	c.rewindArray()
}

//go:nosplit
func (c *Cursor) rewindArray() {
	c.run, c.offset = c.Address, 0
	for i := uintptr(0); i < c.axisCount; i++ {
		c.index[i%maxAxes] = 0
	}
}

// Move copies the next n bytes to or from packed memory, where they are in native byte order.
// Every n but the last must be a whole number of words.
//
//go:nosplit
func (c *Cursor) Move(direction Direction, packed, n uintptr) {
	for n > 0 {
		var s *slab
		var array uintptr
		if c.firstBox != 0 && c.leftInBox == 0 {
			s, array = c.takeBox(n)
		}
		if s == nil {
			s, array = &c.piece, c.cut(n)
		}
		if s.bytes == 0 {
			return
		}
		row, plane := uintptr(s.axes[0].stride), uintptr(s.axes[1].stride)
		to, toRow, toPlane := packed, s.runBytes, s.runBytes*s.axes[0].extent
		if direction == Unpack {
			to, toRow, toPlane, array, row, plane = array, row, plane, to, toRow, toPlane
		}
		packed, n = packed+s.bytes, n-s.bytes
		switch {
		case s.swapBytes != 0:
			s.copySwapped(to, toRow, toPlane, array, row, plane)
		case hasLoops && direction == PackPastCache && (s.runBytes|to)%4 == 0:
			streamSlab(s, to, toRow, toPlane, array, row, plane)
		case hasLoops && s.runBytes <= longestLooped:
			copySlab(s, to, toRow, toPlane, array, row, plane)
		default:
			s.copyRuns(to, toRow, toPlane, array, row, plane)
		}
	}
}

// cut sets piece to the largest slab of at most n bytes that comes next, passes over it and
// returns its address.
//
//go:nosplit
func (c *Cursor) cut(n uintptr) (address uintptr) {
	address = c.run + c.offset
	size, rows, planes := c.runBytes, uintptr(1), uintptr(1)
	along, by := uintptr(0), uintptr(1)
	switch planeBytes := size * c.axes[0].extent; {
	case size == 0:
		by = 0
	case c.offset != 0 || n < size || c.axisCount == 0:
		size = min(size-c.offset, n)
		if c.offset += size; c.offset == c.runBytes {
			c.offset = 0
		} else {
			by = 0
		}
	case c.axisCount > 1 && c.index[0] == 0 && n >= planeBytes && planeBytes != 0:
		rows, planes = c.axes[0].extent, min(c.axes[1].extent-c.index[1], n/planeBytes)
		along, by = 1, planes
	default:
		rows = min(c.axes[0].extent-c.index[0], n/size)
		by = rows
	}
	c.advance(along, by)
	s := &c.piece
	s.bytes, s.runBytes, s.swapBytes = size*rows*planes, size, c.swapBytes
	s.axes[0], s.axes[1] = axis{rows, c.axes[0].stride}, axis{planes, c.axes[1].stride}
	c.leftInBox -= s.bytes
	return address
}

// advance takes steps along an axis, and carries into the slower ones.
//
//go:nosplit
func (c *Cursor) advance(along, steps uintptr) {
	for i := along; i < c.axisCount; i++ {
		a, index := &c.axes[i%maxAxes], &c.index[i%maxAxes]
		c.run += steps * uintptr(a.stride)
		if *index += steps; *index < a.extent {
			return
		}
		c.run -= a.extent * uintptr(a.stride)
		*index, steps = 0, 1
	}
}
