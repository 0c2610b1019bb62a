package core

import (
	"sync/atomic"

	"pmr/core/internal/traffic"
)

// Traffic returns what this process has sent so far, by rank of the world and provider.
func Traffic() []traffic.Entry { return traffic.Read() }

// RankInWorld returns the number in the world of a communicator's or a heap's rank, or -1 if there is none.
func RankInWorld(handle Handle, rank int) int {
	found := lookUp(handle)
	if heap, isHeap := found.(*Heap); isHeap {
		found = heap.comm
	}
	if comm, isComm := found.(*Comm); isComm && rank >= 0 && rank < comm.size {
		return comm.inWorld(rank)
	}
	return -1
}

// inWorld returns a rank's number in the world.
func (c *Comm) inWorld(rank int) int { return c.worldRank(c.member(rank)) }

func (c *Comm) providerTo(rank int) string {
	if rank == c.rank {
		return "self"
	}
	if network := c.networkTo(rank); network != nil {
		return network.Name()
	}
	return "shm"
}

func (c *Comm) way(rank int) traffic.Way {
	return traffic.Way{Peer: c.inWorld(rank), Provider: c.providerTo(rank)}
}

// heapAccounts spares a heap's accesses the search for their rank's account.
type heapAccounts []atomic.Pointer[traffic.Account]

// openAccounts follows the mapping of the other ranks' shares.
func (h *Heap) openAccounts() {
	h.accounts = make(heapAccounts, h.comm.size)
	for rank := range h.comm.size {
		if share := h.share(rank); share.Mapped != 0 {
			share.Line = h.account(rank).Line()
		}
	}
}

func (h *Heap) account(rank int) *traffic.Account {
	if h.accounts[rank].Load() == nil {
		h.accounts[rank].Store(h.comm.way(rank).Account())
	}
	return h.accounts[rank].Load()
}
