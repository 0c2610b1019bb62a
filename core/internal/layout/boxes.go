package layout

import (
	"unsafe"

	"pmr/core/internal/offheap"
)

// box is a part of an array. In a list it is followed by its axes past the second, and then by the next box.
type box struct {
	array     uintptr // an index into the table of addresses
	offset    uintptr // of its first element from the array's
	axisCount uintptr // at least 2, so a cursor that has entered it is never Plain
	slab
}

const (
	wordBytes = unsafe.Sizeof(uintptr(0))
	axisBytes = unsafe.Sizeof(axis{})
)

// Boxes lists parts of arrays. They name their arrays by number, so one list serves wherever those lie.
type Boxes struct {
	words []uintptr
	count int
	bytes uintptr
}

// Add appends a part, which is not empty, of the array at origin.
func (b *Boxes) Add(part *Layout, array int, origin uintptr) {
	axes := append([]axis(nil), part.axes[:part.axisCount]...)
	for len(axes) < 2 {
		axes = append(axes, axis{extent: 1})
	}
	head := box{
		array: uintptr(array), offset: part.Address - origin, axisCount: uintptr(len(axes)),
		slab: slab{part.Bytes, part.runBytes, part.swapBytes, [2]axis(axes)},
	}
	b.words = append(b.words, (*[unsafe.Sizeof(head) / wordBytes]uintptr)(unsafe.Pointer(&head))[:]...)
	for _, a := range axes[2:] {
		b.words = append(b.words, a.extent, uintptr(a.stride))
	}
	b.count, b.bytes = b.count+1, b.bytes+part.Bytes
}

// Bytes returns the size of all the boxes' elements.
func (b *Boxes) Bytes() uintptr { return b.bytes }

// Footprint returns the memory that SetBoxes needs for the list.
func (b *Boxes) Footprint() uintptr { return uintptr(len(b.words)) * wordBytes }

// chain is a cursor's place in a list of boxes.
type chain struct {
	firstBox, nextBox uintptr // firstBox is 0 for a cursor on one array
	leftInBox         uintptr
	origins           uintptr // the table of the arrays' addresses
}

// SetBoxes makes a new cursor walk boxes, as untyped bytes. It keeps the list at home, and looks
// the arrays up in the table at origins. Neither lies in Go's memory. A box that follows others
// must begin at a multiple of its word size.
func (c *Cursor) SetBoxes(boxes *Boxes, home, origins uintptr) {
	copy(unsafe.Slice((*uintptr)(offheap.At(home)), len(boxes.words)), boxes.words)
	c.firstBox, c.origins = home, origins
	c.Bytes, c.ElementBytes, c.runBytes, c.axisCount = boxes.bytes, 1, boxes.bytes, 2
	if b := boxAt(home); boxes.count == 1 && b.runBytes == b.bytes && b.swapBytes == 0 {
		c.axisCount = 0
		c.Follow()
	}
}

// Follow comes after a change to the table of addresses, for a cursor on boxes.
//
//go:nosplit
func (c *Cursor) Follow() { c.Address = c.locate(boxAt(c.firstBox)) }

//go:nosplit
func boxAt(address uintptr) *box { return (*box)(offheap.At(address)) }

//go:nosplit
func originOf(origins, array uintptr) uintptr {
	return *(*uintptr)(offheap.At(origins + array*wordBytes))
}

//go:nosplit
func (c *Cursor) locate(b *box) uintptr { return originOf(c.origins, b.array) + b.offset }

// takeBox returns the next box if that is one slab of at most n bytes. Otherwise it enters it.
//
//go:nosplit
func (c *Cursor) takeBox(n uintptr) (*slab, uintptr) {
	b := boxAt(c.nextBox)
	c.nextBox += unsafe.Sizeof(box{}) + (b.axisCount-2)*axisBytes
	if b.axisCount == 2 && b.bytes <= n {
		return &b.slab, c.locate(b)
	}
	c.enter(b)
	return nil, 0
}

//go:nosplit
func (c *Cursor) enter(b *box) {
	c.Address, c.runBytes, c.swapBytes, c.axisCount, c.leftInBox = c.locate(b), b.runBytes, b.swapBytes, b.axisCount, b.bytes
	for i := range b.axisCount {
		c.axes[i%maxAxes] = *(*axis)(unsafe.Add(unsafe.Pointer(&b.axes), i*axisBytes))
	}
	c.rewindArray()
}
