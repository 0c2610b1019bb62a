package core

import (
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/table"
	"pmr/core/internal/collective"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/roster"
	"pmr/core/internal/transfer"
)

func (c *Comm) swapCards(caller Caller) (*roster.Roster, error) {
	s := c.session
	mine := roster.Card{
		Address: s.endpoint.Node.Address(), Context: rand.Uint64(), Providers: s.Providers, Topology: s.topology.Digest(),
		WorldRank: s.standing.Rank,
	}
	mine.HostName, _ = os.Hostname()         // only a topology file and messages need it
	_ = unix.SchedGetaffinity(0, &mine.CPUs) // an empty set counts as a core of its own
	cards, err := c.gather(caller, mine.Encode())
	if err != nil {
		return nil, err
	}
	read, err := roster.Read(cards, c.rank)
	if err != nil {
		return nil, c.wrap(err)
	}
	return read, nil
}

// gather returns every rank's blob, while the communicator is being made.
func (c *Comm) gather(caller Caller, mine []byte) (*table.Table, error) {
	vigil := transfer.BeginVigil(caller)
	defer vigil.End()
	return c.job.Allgather(mine, func() error {
		vigil.Stalled(func(Caller) live.Wait {
			return live.Wait{Text: "the other ranks in init", Joins: c.size == c.session.standing.Size}
		})
		if ReserveStack(); caller.Interrupts() {
			return c.fail(fault.Interrupted, "interrupted while waiting for the other ranks to start")
		}
		return nil
	})
}

// place groups the ranks by host, and orders the hosts by the topology file.
func (c *Comm) place() collective.Placement {
	hosts := c.roster.Hosts()
	names := make([]string, len(hosts))
	for index, ranks := range hosts {
		names[index] = c.roster.HostName(ranks[0])
	}
	ordered := make([][]int, 0, len(hosts))
	for _, index := range c.session.topology.Order(names) {
		ordered = append(ordered, hosts[index])
	}
	return collective.Place(ordered)
}
