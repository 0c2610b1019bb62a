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
	places int

	mu      sync.Mutex
	waiting []*net.TCPConn // the oldest first
}

func newLobby() *lobby {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	// The descriptors are the program's, so strangers get only a small share.
	return &lobby{places: int(min(max(limit.Cur/16, 2), maxStrangers))}
}

func (l *lobby) enter(conn *net.TCPConn) {
	if l.count() >= l.places {
		time.Sleep(turnover)
	}
	l.mu.Lock()
	l.waiting = append(l.waiting, conn)
	overfull := len(l.waiting) > l.places
	l.mu.Unlock()
	if overfull {
		l.evictOldest()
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
	if len(l.waiting) == 0 {
		return false
	}
	_ = l.waiting[0].Close()
	l.waiting = slices.Delete(l.waiting, 0, 1)
	return true
}
