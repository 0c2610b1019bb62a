package control

import (
	"errors"
	"net/netip"
	"time"
)

// Location is where a process listens for other hosts. Its JSON takes at most 350 bytes.
type Location []netip.AddrPort

// Exposure says where to listen.
type Exposure struct {
	Interfaces string        // PMR_TCP_INTERFACE
	Remote     bool          // some rank is on another host
	Timeout    time.Duration // PMR_CONNECT_TIMEOUT
}

// Expose opens the node to TCP.
func (n *Node) Expose(Exposure) (Location, error) { return nil, errors.ErrUnsupported }

// Locate says where the peer listens.
func (p *Peer) Locate(Location) {}

// Cause returns why the peer could not be reached, or nil.
func (p *Peer) Cause() error { return nil }
