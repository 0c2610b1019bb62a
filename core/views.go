package core

import (
	"unsafe"

	"pmr/core/internal/direct"
)

// WindowView is what a tool may know of a window. The addresses are in records, which are never unmapped.
type WindowView struct {
	Comm      Handle
	Peer      int // in the world, or NullRank
	Bytes     uintptr
	Received  uintptr // the address of the last message's length; 0 for a send
	CopyTicks uintptr // the address of the time that its copies have taken
}

// ViewWindows describes a window, or the windows of an exchange or a halo, and has their copies timed from now on.
// For any other handle there are none.
func ViewWindows(caller Caller, handle Handle) (views []WindowView) {
	var windows []*Window
	switch found := lookUp(handle).(type) {
	case *Window:
		windows = []*Window{found}
	case *Exchange:
		windows = found.windows
	case *Halo:
		if found.lock(caller) != nil {
			return nil
		}
		if found.state.Local.Bytes > 0 {
			found.state.Copying.Arm()
			views = append(views, viewOf(found.comm, NullRank, &found.state.Copying))
		}
		windows = found.windows
		found.unlock(Caller{})
	}
	for _, w := range windows {
		if w.lock(caller) != nil {
			continue
		}
		w.state.TimeCopies()
		view := viewOf(w.connection.comm, w.connection.peer, &w.state.Copying)
		if view.Bytes = w.state.Bytes; w.direction == Receive {
			view.Received = uintptr(unsafe.Pointer(&w.state.Received))
		}
		w.unlock(Caller{})
		views = append(views, view)
	}
	return views
}

func viewOf(comm *Comm, peer int, copying *direct.Stopwatch) WindowView {
	if peer != NullRank {
		peer = comm.inWorld(peer)
	}
	return WindowView{Comm: comm.handle, Peer: peer, CopyTicks: uintptr(unsafe.Pointer(&copying.Ticks))}
}
