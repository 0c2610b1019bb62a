package core

import (
	"fmt"
	"math"
	"strings"
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
)

var windowPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Window{})}

// Direction says whether a window sends or receives.
type Direction bool

// The directions.
const (
	Send    Direction = false
	Receive Direction = true
)

// Window ties memory to a connection.
type Window struct {
	named
	connection *Connection
	direction  Direction
	low, high  uintptr         // the extent of its memory
	own        offheap.Mapping // the buffer, if it is the window's

	// Guarded by the connection's link.
	state    *direct.Window
	detached string // why the window can only be freed
}

// NewWindow makes a window on the program's array, which may begin in region.
func (n *Connection) NewWindow(caller Caller, direction Direction, array *Array, region *Region) (*Window, error) {
	return n.newWindow(caller, &Window{connection: n, direction: direction}, array, region)
}

// NewBufferedWindow makes a window on a zeroed buffer of its own.
func (n *Connection) NewBufferedWindow(caller Caller, direction Direction, count uint64, t Type) (*Window, error) {
	if size := uint64(t.Size()); size != 0 && count > math.MaxInt64/size {
		return nil, n.comm.fail(fault.Argument, "%d elements are past the address space; is the count negative?", count)
	}
	own, err := offheap.Private(uintptr(count) * t.Size())
	if err != nil {
		return nil, n.comm.wrap(err)
	}
	array := Array{Address: own.Address, Element: t, Shape: []int64{int64(count)}}
	w, err := n.newWindow(caller, &Window{connection: n, direction: direction, own: own}, &array, nil)
	if err != nil {
		own.Unmap()
	}
	return w, err
}

func (n *Connection) newWindow(caller Caller, w *Window, array *Array, region *Region) (*Window, error) {
	return n.openWindow(caller, w, region, func() error { return w.describe(array) })
}

// openWindow gives a window its state, whose layout describe then sets.
func (n *Connection) openWindow(caller Caller, w *Window, region *Region, describe func() error) (*Window, error) {
	record, err := windowPool.Get()
	if err != nil {
		return nil, n.comm.wrap(err)
	}
	w.state = (*direct.Window)(offheap.At(record))
	w.state.Receives = w.direction == Receive
	if err = describe(); err == nil {
		err = w.attach(caller, region)
	}
	if err != nil {
		windowPool.Put(record)
		return nil, n.comm.wrap(err)
	}
	return w, nil
}

func (w *Window) describe(array *Array) error {
	if err := w.state.Set(array); err != nil {
		return err
	}
	w.low, w.high = w.state.Extent()
	if w.state.Receives {
		return w.state.CheckWritable()
	}
	return nil
}

func (w *Window) attach(caller Caller, region *Region) error {
	n := w.connection
	if !n.link.Lock(caller) {
		return errFreed(n)
	}
	defer n.link.Unlock(Caller{})
	if region != nil && !region.Holds(w.low, w.high) {
		region = nil
	}
	if err := n.link.Adopt(w.state, region); err != nil {
		return err
	}
	if err := w.register(direct.WindowKind, &w.state.Record, w); err != nil {
		n.link.Disown(w.state)
		return err
	}
	n.windows[w] = true
	return nil
}

func (w *Window) String() string { return w.nameWith(asCalled) }

func (w *Window) nameWith(numbers numbering, details ...string) string {
	n := w.connection
	name, id := "send to ", fmt.Sprint("send_id ", n.key.Send)
	if w.direction == Receive {
		name, id = "receive from ", fmt.Sprint("recv_id ", n.key.Receive)
	}
	if n.key.Use == provider.Halos {
		name = "a halo's " + name
	} else {
		name, details = "a "+name, append([]string{id}, details...)
	}
	if len(details) == 0 {
		return name + nameRank(n.peerAs(numbers))
	}
	return fmt.Sprintf("%s%s (%s)", name, nameRank(n.peerAs(numbers)), strings.Join(details, ", "))
}

// lock takes the link's lock, unless the window can no longer be used.
func (w *Window) lock(caller Caller) error {
	reason := "its connection was freed"
	if w.connection.link.Lock(caller) {
		if reason = w.detached; reason == "" {
			return nil
		}
		w.unlock(caller)
	}
	return w.connection.comm.fail(fault.Handle, "the window for %s cannot be used, because %s", w, reason)
}

func (w *Window) unlock(caller Caller) { w.connection.link.Unlock(caller) }

func (w *Window) pending(caller Caller) bool {
	if w.lock(caller) != nil {
		return false
	}
	defer w.unlock(caller)
	return w.state.Pending()
}

// detach needs the link's lock.
func (w *Window) detach(reason string) {
	w.connection.link.Disown(w.state)
	w.state.Link, w.detached = nil, reason
	delete(w.connection.windows, w)
}

// Buffer returns the address of the first element, and the size of all.
func (w *Window) Buffer() (address, bytes uintptr) { return w.state.Address, w.state.Bytes }

// Received returns the length of the last message that was received.
func (w *Window) Received(caller Caller) (uintptr, error) {
	if err := w.lock(caller); err != nil {
		return 0, err
	}
	defer w.unlock(caller)
	if w.direction == Send {
		return 0, w.connection.comm.fail(fault.Argument, "the window for %s receives nothing; ask a receive window", w)
	}
	return w.state.Received, nil
}

// Free returns once nobody can touch the buffer. A posted send is delivered first.
func (w *Window) Free(caller Caller) (err error) {
	if !w.unregister() {
		return errFreed(w)
	}
	if link := w.connection.link; w.lock(caller) == nil {
		var locked bool
		if locked, err = link.Release(caller, w.state); locked {
			w.detach("it was freed")
			w.unlock(Caller{})
		}
	}
	w.own.Unmap()
	windowPool.Put(uintptr(unsafe.Pointer(w.state)))
	return err
}
