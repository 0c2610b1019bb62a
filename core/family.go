package core

import (
	"encoding/binary"
	"hash/fnv"
	"sync/atomic"

	"pmr/core/internal/boot"
	"pmr/core/internal/contexts"
	"pmr/core/internal/fault"
	"pmr/core/internal/relay"
	"pmr/core/internal/roster"
)

// family is what a job's first communicator shares with all that are made from it: who the ranks
// are, by their numbers in that first one, and how they are reached.
type family struct {
	job          boot.Job
	roster       *roster.Roster
	routes       routes
	crowded      bool
	sharesMemory bool           // some ranks may use shm
	borrowed     *relay.Network // the host's, if it carries data
	labels       []int          // for a pair, the numbers by which the program knows its ranks
	world        []int32        // by number, the rank in the world; nil if they are the same
	users        atomic.Int32
	openOffices  atomic.Int32 // mailboxes, which may outlast their communicators
	deaths
}

func newFamily(job boot.Job) *family {
	f := &family{job: job}
	f.users.Store(1)
	return f
}

// learnWorldRanks is for another library's ranks. It copies them, so that they outlast the roster.
func (f *family) learnWorldRanks() {
	world, same := make([]int32, f.job.Size()), true
	for member := range world {
		world[member] = int32(f.roster.WorldRank(member))
		same = same && int(world[member]) == member
	}
	if !same {
		f.world = world
	}
}

func (f *family) worldRank(member int) int {
	if f.world == nil {
		return member
	}
	return int(f.world[member])
}

// member returns a rank's number in the family.
func (c *Comm) member(rank int) int {
	if c.members == nil {
		return rank
	}
	return int(c.members[rank])
}

// derive makes a communicator of the ranks that a collective call chooses, in that order, or of all
// for nil. One that is not listed gets nil. The lists of different ranks are equal or disjoint. grid may be nil.
func (c *Comm) derive(caller Caller, grid *grid, choose func() ([]int, error)) (child *Comm, err error) {
	if c.deriving.Swap(true) {
		return nil, c.fail(fault.State, "another collective is running on this communicator; call them one at a time")
	}
	defer c.deriving.Store(false)
	context := contexts.Planned(mix(c.context, c.offspring+1))
	c.session.endpoint.Contexts.Admit(context)
	ranks, err := choose()
	if err == nil { // a call that failed may have done so on this rank alone, which then repeats it
		c.connectMu.Lock()
		c.offspring++
		child, err = c.deriveAs(context, ranks, grid)
		c.connectMu.Unlock()
	}
	if child == nil {
		c.session.forgo(caller, context)
	}
	return child, err
}

// deriveAs needs connectMu.
func (c *Comm) deriveAs(context uint64, ranks []int, grid *grid) (*Comm, error) {
	if c.freed.Load() {
		return nil, errFreed(c)
	}
	child := &Comm{
		family: c.family, session: c.session, context: context, grid: grid,
		rank: c.rank, size: c.size, members: c.members, placement: c.placement,
	}
	if ranks != nil {
		child.rank, child.size, child.members = -1, len(ranks), make([]int32, len(ranks))
		for i, rank := range ranks {
			if child.members[i] = int32(c.member(rank)); rank == c.rank {
				child.rank = i
			}
		}
		if child.rank < 0 {
			return nil, nil
		}
		child.placement = c.placement.Restrict(ranks)
	}
	child.timeoutBits.Store(c.timeoutBits.Load())
	c.users.Add(1)
	if err := child.open(); err != nil {
		c.users.Add(-1)
		return nil, err
	}
	return child, nil
}

func mix(words ...uint64) uint64 {
	hash := fnv.New64a()
	_ = binary.Write(hash, binary.LittleEndian, words) // a hash takes all
	return hash.Sum64()
}

// leaveFamily ends the job's part in this process with its last communicator.
func (c *Comm) leaveFamily(caller Caller) {
	if c.users.Add(-1) == 0 {
		c.deliverMail(caller)
		c.forgetRanks(caller)
		c.job.Close()
	}
}

func (c *Comm) forgetRanks(caller Caller) {
	c.stopFollowingDeaths()
	c.roster.Close()
	c.routes.close()
	if c.borrowed != nil {
		c.session.endpoint.CloseNetworks(caller, c.borrowed)
	}
}
