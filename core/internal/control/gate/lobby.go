package gate

import (
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxStrangers = 64
	// A full lobby takes a newcomer this often, which leaves those inside time for their proof.
	turnover = 2 * time.Millisecond
)

// lobby bounds the connections that have proved nothing yet. A rank that loses its place dials again.
type lobby struct {
	mu      sync.Mutex
	waiting []*net.TCPConn // the oldest first
}

// placesWith leaves most free descriptors to the program. A new one is the lowest that was free,
// so its number tells how many are left at most.
func placesWith(conn *net.TCPConn) (places int) {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	_ = withDescriptor(conn, func(fd int) error {
		places = int(min((limit.Cur-uint64(fd))/4, maxStrangers))
		return nil
	})
	return max(places, 2)
}

func (l *lobby) enter(conn *net.TCPConn) {
	places := placesWith(conn)
	if l.count() >= places {
		time.Sleep(turnover)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.waiting = append(l.waiting, conn); len(l.waiting) > places; {
		l.evictLocked()
	}
}

func (l *lobby) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting)
}

// leave reports whether the connection still had its place.
func (l *lobby) leave(conn *net.TCPConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, conn)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return i >= 0
}

// evictOldest reports whether there was anybody to evict.
func (l *lobby) evictOldest() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	anybody := len(l.waiting) > 0
	if anybody {
		l.evictLocked()
	}
	return anybody
}

func (l *lobby) evictLocked() {
	_ = l.waiting[0].Close()
	l.waiting = slices.Delete(l.waiting, 0, 1)
}
