package direct

import (
	"unsafe"

	"pmr/core/internal/element"
	"pmr/core/internal/layout"
	"pmr/core/internal/offheap"
)

// Halo is an exchange of windows on boxes, and the boxes that a rank copies for itself. The
// exchange's owner may use it.
type Halo struct {
	Record
	Exchange *Exchange
	Grid     *Ownership

	// Two tables with an entry for each array: its Form, and the address where it lies this time.
	Forms, Origins, ArrayCount uintptr

	Pending   bool
	Displaced bool // some array is not the one that the halo was made on
	Lends     bool // some window's provider must hear of a change of arrays

	Copying Stopwatch // for Local
	Local   layout.Shifter
}

// Form is what another array must have to take the place of one of a halo's.
type Form struct {
	_            offheap.Marker
	Home         uintptr
	Extents      uintptr // an Extent for each dimension
	Dimensions   uintptr
	ElementBytes uintptr
	ElementID    uint32
	Element      element.Type
	Swapped      bool
	Dense        bool // the strides are those that NULL stands for
}

// Extent is one dimension of a Form.
type Extent struct{ Count, Stride int64 }

// Form returns that of an array.
//
//go:nosplit
func (h *Halo) Form(array uintptr) *Form {
	return (*Form)(offheap.At(h.Forms + array*unsafe.Sizeof(Form{})))
}

// Origin returns where the halo keeps an array's address. Follow comes after changes.
//
//go:nosplit
func (h *Halo) Origin(array uintptr) *uintptr {
	return (*uintptr)(offheap.At(h.Origins + array*unsafe.Sizeof(array)))
}

// Follow moves the windows, of which none is pending, to where the arrays lie now.
//
//go:nosplit
func (h *Halo) Follow() {
	h.Displaced = false
	for i := range h.ArrayCount {
		h.Displaced = h.Displaced || *h.Origin(i) != h.Form(i).Home
	}
	for at := h.Exchange.First; at != h.Exchange.End; at += memberBytes {
		if w := member(at).Window; w.Plain() { // the others look their boxes up as they go
			w.Follow()
		}
	}
}
