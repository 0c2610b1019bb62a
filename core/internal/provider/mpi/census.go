package mpi

import (
	"pmr/core/internal/boot"
	"pmr/core/internal/offheap"
)

// census tells each rank which others have a wire to it, in a logarithmic number of steps.
// It is Bruck's all-to-all on one byte for each pair: the byte for the rank at distance d travels
// by the powers of two that make up d, and keeps its index.
type census struct {
	host            boot.Host
	rank, size, tag int
	memory          offheap.Mapping // the bytes held here, and those that arrive
	stride          int             // of the step under way
	requests        []boot.Request  // what is left of that step
}

func newCensus(n *network) (*census, error) {
	memory, err := offheap.Private(2 * uintptr(n.size))
	if err != nil {
		return nil, err
	}
	c := &census{host: n.host, rank: n.rank, size: n.size, tag: n.censusTag(), memory: memory, stride: 1}
	held, _ := c.halves()
	for peer := range n.wires {
		held[c.wrap(peer-c.rank)] = 1
	}
	return c, nil
}

func (c *census) wrap(rank int) int { return (rank + c.size) % c.size }

func (c *census) halves() (held, arrived []byte) {
	all := offheap.Bytes(c.memory.Address, c.memory.Bytes)
	return all[:c.size], all[c.size:]
}

// advance never blocks. Once done, it gives the ranks that have a wire to this one, and is over.
// After an error its memory is given up, since MPI may still use it.
func (c *census) advance() (senders []int, done bool, err error) {
	held, arrived := c.halves()
	for ; c.stride < c.size; c.stride *= 2 {
		if done, err := c.step(held, arrived); !done {
			return nil, false, err
		}
		for distance := range held {
			if distance&c.stride != 0 {
				held[distance] = arrived[distance]
			}
		}
	}
	for distance, sends := range held {
		if sends != 0 {
			senders = append(senders, c.wrap(c.rank-distance))
		}
	}
	c.memory.Unmap()
	return senders, true, nil
}

func (c *census) step(held, arrived []byte) (done bool, err error) {
	if len(c.requests) == 0 {
		receive, err := c.host.Receive(arrived, c.wrap(c.rank-c.stride), c.tag)
		if err != nil {
			return false, err
		}
		send, err := c.host.Send(held, c.wrap(c.rank+c.stride), c.tag)
		if err != nil {
			return false, err
		}
		c.requests = []boot.Request{send, receive}
	}
	for ; len(c.requests) > 0; c.requests = c.requests[1:] {
		if done, _, err := c.host.Test(c.requests[0]); !done || err != nil {
			return false, err
		}
	}
	return true, nil
}
