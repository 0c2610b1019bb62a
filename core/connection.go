package core

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
	"pmr/core/internal/transfer"
)

// Connection joins two ranks, both ways.
type Connection struct {
	named
	comm    *Comm
	peer    int
	key     provider.Key
	link    *transfer.Link
	windows map[*Window]bool // guarded by the link
}

// Connect pairs with the peer's connection that has the ids swapped. It never waits for the peer.
func (c *Comm) Connect(caller Caller, peer int, sendID, receiveID int32) (*Connection, error) {
	if peer != NullRank && (peer < 0 || peer >= c.Size()) {
		return nil, c.fail(fault.Argument, "rank %d is out of range; give one from 0 to %d, or the null rank%s", peer, c.size-1, fault.IfAlone(c.size))
	}
	return c.connect(caller, peer, provider.Key{Context: c.context, Send: sendID, Receive: receiveID})
}

func (c *Comm) connect(caller Caller, peer int, key provider.Key) (*Connection, error) {
	c.connectMu.Lock()
	defer c.connectMu.Unlock()
	if c.freed.Load() {
		return nil, errFreed(c)
	}
	if err := c.revoked(); err != nil {
		return nil, err
	}
	n := &Connection{comm: c, peer: peer, key: key, windows: map[*Window]bool{}}
	var err error
	if n.link, err = c.session.endpoint.Connect(caller, c.target(peer), n.key); err != nil {
		return nil, c.wrap(err)
	}
	if !n.link.Lock(caller) {
		return nil, errFreed(c)
	}
	n.link.State.Crowded = c.crowded
	if c.revoked() != nil { // just now, perhaps before the link was listed
		n.link.State.Divert(direct.Failed)
	}
	if err := n.register(direct.OtherKind, nil, n); err != nil {
		n.link.Close(caller)
		return nil, c.wrap(err)
	}
	n.link.Unlock(Caller{}) // the thread that first uses it owns it
	return n, nil
}

func (n *Connection) peerAs(numbers numbering) int {
	return either(numbers == asInWorld, n.link.World, n.peer)
}

// Provider returns the name of the provider that carries the connection.
func (n *Connection) Provider() string { return n.link.Provider }

// Free delivers what was posted and closes the connection. Its windows can then only be freed.
func (n *Connection) Free(caller Caller) error {
	if !n.unregister() {
		return errFreed(n)
	}
	if !n.link.Lock(caller) {
		return nil
	}
	locked, err := n.link.Flush(caller, nil)
	if locked {
		for w := range n.windows {
			w.detach("its connection was freed")
		}
		n.link.Close(caller)
	}
	return err
}
