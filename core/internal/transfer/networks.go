package transfer

import (
	"slices"
	"unsafe"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/live"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
)

// AddNetwork takes over a network that the caller has made, before its offer is made known.
func (e *Endpoint) AddNetwork(c Caller, network provider.Network) *relay.Network {
	return e.hub.Add(network, c.ID())
}

// Expose lets peers reach a space by RDMA, over the networks that can.
func (e *Endpoint) Expose(name relay.SpaceName, address, bytes uintptr) *relay.Exposure {
	return e.hub.Expose(name, address, bytes)
}

// connectOverWire takes the wire's lock before the endpoint's, as every use of a wire does.
func (e *Endpoint) connectOverWire(c Caller, name linkID, route relay.Route) (*Link, error) {
	wire := e.hub.Wire(name.peer, route)
	wire.Lock()
	defer wire.Unlock()
	id := name
	e.mu.Lock()
	id.Ordinal = e.connects[name]
	e.mu.Unlock()
	link, err := e.newLink(id, route.Network.Name())
	if err != nil {
		return nil, err
	}
	link.State.Ring.OpenUnused()
	if link.Relayed, err = wire.Attach(c.ID(), id.Key, link.State); err != nil {
		linkPool.Put(uintptr(unsafe.Pointer(link.State)))
		return nil, err
	}
	link.path, link.route = wirePath{link.Relayed}, route
	link.share(&link.State.Ownership, wire)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.links[id] = link; id.peer.Fate() != control.Alive {
		link.State.Divert(direct.Failed)
	}
	e.connects[name]++
	return link, nil
}

// Tell sends a message of the control plane, and never waits. Over a network it travels twice: by
// itself, to pass what is queued, and in the wire, to precede that one's end.
func (e *Endpoint) Tell(to Target, topic string, body any) error {
	if to.Route.Network != nil {
		if e.hub.Tell(to.Peer, to.Route, control.Encode(topic, body)); to.Route.Borrowed() {
			return nil
		}
	}
	return to.Peer.Send(topic, body, control.NoFile)
}

// WireHasLeft reports whether a peer that was told something has ended its wire in good order.
func (e *Endpoint) WireHasLeft(to Target) bool {
	for _, wire := range e.hub.Wires() {
		if wire.Joins(to.Peer, to.Route.Network) {
			wire.Lock()
			defer wire.Unlock()
			return wire.Left()
		}
	}
	return false
}

// PushMail starts what Tell has left in wires, for a caller that may be about to exit.
func (e *Endpoint) PushMail(c Caller) {
	for _, wire := range e.hub.Wires() {
		if wire.HasMail() {
			wire.Lock()
			wire.Push(c.ID())
			wire.Unlock()
		}
	}
}

// CloseNetworks closes networks whose links are closed, once the peers have all that was sent.
func (e *Endpoint) CloseNetworks(c Caller, networks ...*relay.Network) {
	if len(networks) == 0 {
		return
	}
	goal := &closeGoal{endpoint: e, networks: networks}
	_ = e.Await(c.Patient(), Forever, true, goal, goal.describe) // it has no way to fail
	for _, network := range networks {
		e.hub.Remove(network)
	}
}

type closeGoal struct {
	endpoint   *Endpoint
	networks   []*relay.Network
	unfinished []*relay.Wire // at the last poll
}

func (g *closeGoal) describe(Caller) live.Wait {
	var known []int
	for _, wire := range g.unfinished {
		if rank, found := g.endpoint.worldRanks.Load(wire.Peer()); found {
			known = append(known, rank.(int))
		}
	}
	ranks, who := live.RanksOf(known...), "another rank"
	if len(ranks) > 0 {
		who = ranks.String()
	}
	return live.Wait{Text: who + " to confirm that all that this one has sent has arrived", Ranks: ranks}
}

// noteRank keeps a peer's number for that.
func (e *Endpoint) noteRank(to Target) { e.worldRanks.Store(to.Peer, to.World) }

func (g *closeGoal) Poll(c Caller) (direct.Progress, error) {
	moved := false
	g.unfinished = g.unfinished[:0]
	for _, wire := range g.endpoint.hub.Wires() {
		if slices.ContainsFunc(g.networks, wire.Uses) {
			wire.Lock()
			progress := wire.Finish(c.ID())
			wire.Unlock()
			if moved = moved || progress == direct.Moved; progress != direct.Finished {
				g.unfinished = append(g.unfinished, wire)
			}
		}
	}
	return ProgressOf(moved, len(g.unfinished) == 0), nil
}
