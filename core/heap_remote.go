package core

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/fault"
	"pmr/core/internal/relay"
	"pmr/core/internal/rma"
	"pmr/core/internal/transfer"
)

// commAgent is the one agent of all a communicator's heaps. It lasts as long as the communicator.
type commAgent struct {
	sync.Mutex
	current atomic.Pointer[rma.Agent]
}

func (c *Comm) takeAgent() (*rma.Agent, error) {
	c.access.Lock()
	defer c.access.Unlock()
	if c.freed.Load() {
		return nil, errFreed(c)
	}
	if c.access.current.Load() == nil {
		agent, err := c.newAgent()
		if err != nil {
			return nil, err
		}
		c.access.current.Store(agent)
	}
	return c.access.current.Load(), nil
}

// closeAgent follows the freeing of every heap.
func (c *Comm) closeAgent(caller Caller) error {
	c.access.Lock()
	defer c.access.Unlock()
	if agent := c.access.current.Swap(nil); agent != nil {
		return c.explainAccess(agent.Close(caller))
	}
	return nil
}

// newAgent makes what carries the accesses to ranks whose memory is not mapped here.
func (c *Comm) newAgent() (*rma.Agent, error) {
	return rma.NewAgent(rma.Group{
		Endpoint: c.session.endpoint, Context: c.context, Rank: c.rank, Size: c.size, Crowded: c.crowded,
		Target: c.target, Network: c.networkTo, Limit: c.limit, Revoked: c.revoked, Unsettled: &c.state.Unsettled,
		Describe: c.lackingRanks,
	})
}

func (c *Comm) networkTo(rank int) *relay.Network { return c.routes.network(c.member(rank)) }

// explainAccess words an agent's error, or nil, for the program.
func (c *Comm) explainAccess(err error) error {
	if err == nil || fault.Of(err) == fault.Revoked {
		return err
	}
	if stall, ok := errors.AsType[*rma.Stall](err); ok {
		return c.endedEarly(err, c.limit(), nameRanks(stall.Ranks)+" to serve "+stall.Access, stall.Ranks...)
	}
	loss, ok := errors.AsType[*rma.Loss](err)
	if !ok {
		return c.wrap(err)
	}
	c.session.endpoint.Node.CatchUp()
	if loss.Revoked {
		_ = c.awaitRevocation() // it is asked for below
	}
	if err := c.revoked(); err != nil { // the likelier cause of the peer's leaving
		return err
	}
	if len(loss.Others) == 0 {
		return c.blame(c.fail(fault.PeerFailed, "%v", loss), loss.Rank)
	}
	slices.Sort(loss.Others)
	ranks := slices.Sorted(slices.Values(append(loss.Others, loss.Rank)))
	return c.blame(c.fail(fault.PeerFailed, "%v; nor can those to %s", loss, nameRanks(loss.Others)), ranks...)
}

// awaitRevocation is for a rank that learns from another of a revocation whose notice is still on its way.
func (c *Comm) awaitRevocation() error {
	for began := transfer.Now(); c.revoked() == nil && transfer.Now()-began < time.Second; {
		time.Sleep(100 * time.Microsecond)
	}
	return c.revoked()
}
