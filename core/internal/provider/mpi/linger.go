package mpi

import (
	"slices"
	"sync"
	"time"
)

// lingering holds the closed networks whose ending is under way.
var lingering struct {
	sync.Mutex
	networks []*network
}

func beginLingering(n *network) {
	lingering.Lock()
	lingering.networks = append(lingering.networks, n)
	lingering.Unlock()
	advanceLingering()
}

// advanceLingering does what it can without waiting, and reports whether this thread has more to do.
func advanceLingering() (more bool) {
	lingering.Lock()
	defer lingering.Unlock()
	lingering.networks = slices.DeleteFunc(lingering.networks, func(n *network) bool {
		if !n.mayCall() {
			return false
		}
		if !n.advanceEnding() {
			more = true
			return false
		}
		n.host.Release()
		return true
	})
	return more
}

// Finish waits until every closed network has released its host, which needs their other ranks to
// have closed too. It is for MPI_Finalize, which waits for those anyway.
func Finish() {
	for start := time.Now(); advanceLingering(); {
		pause(start)
	}
}

// grace is how long Close waits for the other ranks if the network cannot linger.
var grace = time.Second

// endInTime is for a host that may end at any time after Close. If the other ranks are late, the
// ending's requests and their memory are given up. They keep MPI from reusing the context.
func (n *network) endInTime() {
	for start := time.Now(); !n.advanceEnding() && time.Since(start) < grace; {
		pause(start)
	}
	if n.held {
		n.host.Release()
	}
}

func pause(start time.Time) {
	if waited := time.Since(start); waited > time.Millisecond {
		time.Sleep(min(waited/16, time.Millisecond))
	}
}
