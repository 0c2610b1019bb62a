// Package self is the provider for a rank's channels to itself.
package self

import (
	"sync"

	"pmr/core/internal/control"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

// readFrom is the length from which one copy beats two through the ring.
const readFrom = 32 << 10

type loopback struct {
	bell *ring.Bell

	mu      sync.Mutex
	waiting map[provider.Key]*channel // ends whose mirror is not open yet
}

type channel struct {
	provider *loopback
	key      provider.Key
	pair     *ring.Pair
	segment  offheap.Mapping

	// Guarded by provider.mu.
	mirror *channel
	closed bool
}

// New returns the provider.
func New(host provider.Host) provider.Provider {
	return &loopback{bell: host.Bell, waiting: map[provider.Key]*channel{}}
}

func (*loopback) Name() string { return "self" }

func (*loopback) Reaches(peer *control.Peer) bool { return peer != nil && peer.IsSelf() }

func (l *loopback) Open(_ *control.Peer, key provider.Key, pair *ring.Pair) (provider.Channel, error) {
	segment, err := offheap.Private(ring.SegmentBytes)
	if err != nil {
		return nil, err
	}
	pair.Open(ring.SegmentAt(segment.Address))
	c := &channel{provider: l, key: key, pair: pair, segment: segment}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[key] = c
	if mirror := l.waiting[key.Mirror()]; mirror != nil { // c itself, if its ids are equal
		delete(l.waiting, key)
		delete(l.waiting, mirror.key)
		c.mirror, mirror.mirror = mirror, c
		pair.Attach(ring.SegmentAt(mirror.segment.Address), l.bell)
		mirror.pair.Attach(ring.SegmentAt(segment.Address), l.bell)
	}
	return c, nil
}

func (*loopback) Close() {}

// Close keeps the segment for as long as the other end reads it.
func (c *channel) Close() {
	c.provider.mu.Lock()
	defer c.provider.mu.Unlock()
	c.closed = true
	switch {
	case c.mirror == nil:
		delete(c.provider.waiting, c.key)
		c.segment.Unmap()
	case c.mirror.closed:
		c.segment.Unmap()
		c.mirror.segment.Unmap()
	}
}

func (*channel) Expose(*provider.Region) (uintptr, error) { return readFrom, nil }

func (*channel) Read(to uintptr, from ring.Remote, bytes uintptr) error {
	offheap.Copy(to, from.Address, bytes)
	return nil
}
