package layout

import "pmr/core/internal/offheap"

// Direction says which way Cursor.Move copies.
type Direction bool

// The directions.
const (
	Pack   Direction = true
	Unpack Direction = false
)

// Cursor walks an array's bytes in index order, a piece at a time. The direct entry may use it.
type Cursor struct {
	run    uintptr // the address of the current run
	offset uintptr // within that run
	Layout
	index [maxAxes]uintptr
}

// Rewind goes to the first element.
//
//go:nosplit
func (c *Cursor) Rewind() {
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
		size := c.runBytes
		if size == 0 {
			return
		}
		array, rows := c.run+c.offset, uintptr(1)
		if c.offset == 0 && n >= size && c.axisCount > 0 {
			rows = min(c.axes[0].extent-c.index[0], n/size)
			c.advance(rows)
		} else {
			size = min(size-c.offset, n)
			if c.offset += size; c.offset == c.runBytes {
				c.offset = 0
				c.advance(1)
			}
		}
		if stride := uintptr(c.axes[0].stride); direction == Pack {
			copyRows(packed, size, array, stride, size, rows, c.swapBytes)
		} else {
			copyRows(array, stride, packed, size, size, rows, c.swapBytes)
		}
		packed += size * rows
		n -= size * rows
	}
}

// advance passes over runs of the fastest axis, and carries into the slower ones.
//
//go:nosplit
func (c *Cursor) advance(runs uintptr) {
	for i := uintptr(0); i < c.axisCount; i++ {
		a, index := &c.axes[i%maxAxes], &c.index[i%maxAxes]
		c.run += runs * uintptr(a.stride)
		if *index += runs; *index < a.extent {
			return
		}
		c.run -= a.extent * uintptr(a.stride)
		*index, runs = 0, 1
	}
}

//go:nosplit
func copyRows(dst, dstStride, src, srcStride, size, rows, swapBytes uintptr) {
	switch {
	case swapBytes == 0 && size == 8:
		for ; rows > 0; rows, dst, src = rows-1, dst+dstStride, src+srcStride {
			*(*[8]byte)(offheap.At(dst)) = *(*[8]byte)(offheap.At(src))
		}
	case swapBytes == 0 && size == 4:
		for ; rows > 0; rows, dst, src = rows-1, dst+dstStride, src+srcStride {
			*(*[4]byte)(offheap.At(dst)) = *(*[4]byte)(offheap.At(src))
		}
	case swapBytes == 0:
		for ; rows > 0; rows, dst, src = rows-1, dst+dstStride, src+srcStride {
			offheap.Copy(dst, src, size)
		}
	default:
		for ; rows > 0; rows, dst, src = rows-1, dst+dstStride, src+srcStride {
			whole := size &^ (swapBytes - 1) // an untyped message may end inside a word
			for i := range whole {
				*(*byte)(offheap.At(dst + i)) = *(*byte)(offheap.At(src + (i ^ (swapBytes - 1))))
			}
			offheap.Copy(dst+whole, src+whole, size-whole)
		}
	}
}
