package core

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"pmr/core/internal/boot"
	"pmr/core/internal/control"
)

// This file is the one place to ask who has died or left. deaths_judge.go decides that, and
// deaths_ring.go finds deaths where no launcher announces them.

// deaths is what a family knows of its members' departures. Its lock comes after the session's.
type deaths struct {
	arbiter     boot.Arbiter          // or nil
	deadMembers atomic.Pointer[[]int] // in rising order; replaced, never changed

	fatesMu sync.Mutex
	founder *Comm                 // whose ranks are the members; nil once the roster may be closed
	gone    map[int]*control.Peer // by member that has departed
	watched map[int]bool
	vigil   *vigil // nil if there is no ring
}

// serveDeaths comes before the endpoint starts.
func (s *session) serveDeaths() {
	node, failLinks := s.endpoint.Node, s.endpoint.Node.OnGone
	node.Judge, node.OnExpelled = s.judge, s.failEverything
	// This comes before any link fails, so whoever is told of a death finds it listed.
	node.OnVerdict = func(peer *control.Peer, fate control.Fate) {
		s.forFamiliesOf(peer, func(f *family, member int) { f.noteDeparture(member, peer, fate) })
	}
	node.OnGone = func(peer *control.Peer) {
		if failLinks(peer); !node.Expelled() {
			s.mourn(peer)
		}
	}
	s.serveRing()
}

// onDeparture adds a function to call for each communicator that loses a rank, and again if one that
// had left turns out to have died. It comes before the endpoint starts.
func (s *session) onDeparture(tell func(c *Comm, rank int, died bool)) {
	s.mourners = append(s.mourners, tell)
}

// followDeaths begins to keep a new family's list.
func (c *Comm) followDeaths() {
	s := c.session
	if c.arbiter, _ = c.job.(boot.Arbiter); c.arbiter != nil && c.arbiter.Survives() {
		s.endpoint.Node.Survives.Store(true)
	}
	c.founder, c.gone, c.watched = c, map[int]*control.Peer{}, map[int]bool{}
	s.mu.Lock()
	s.families.Store(new(append(slices.Clone(s.allFamilies()), c.family)))
	s.mu.Unlock()

	c.fatesMu.Lock()
	for _, peer := range s.endpoint.Node.Departed() {
		if member, found := c.roster.Find(peer.Socket); found && !s.endpoint.Node.Expelled() {
			c.noteDeparture(member, peer, peer.Fate())
		}
	}
	if c.arbiter == nil && c.labels == nil { // a pair connects at once
		c.joinRing()
	}
	c.fatesMu.Unlock()
	if c.arbiter != nil {
		c.arbiter.OnDeparture(c.takeVerdict)
	}
}

// stopFollowingDeaths comes before the roster and the job are closed.
func (c *Comm) stopFollowingDeaths() {
	s := c.session
	c.fatesMu.Lock()
	c.founder = nil
	c.fatesMu.Unlock()
	s.mu.Lock()
	s.families.Store(new(slices.DeleteFunc(slices.Clone(s.allFamilies()), func(f *family) bool { return f == c.family })))
	s.mu.Unlock()
	if c.arbiter != nil {
		s.endpoint.Node.JudgeAgain()
	}
}

func (s *session) allFamilies() []*family {
	if families := s.families.Load(); families != nil {
		return *families
	}
	return nil
}

// forFamiliesOf calls use, under the family's lock, for each that a process is a member of.
func (s *session) forFamiliesOf(peer *control.Peer, use func(f *family, member int)) {
	for _, f := range s.allFamilies() {
		f.fatesMu.Lock()
		if f.founder != nil {
			if member, found := f.roster.Find(peer.Socket); found {
				use(f, member)
			}
		}
		f.fatesMu.Unlock()
	}
}

// noteDeparture needs the family's lock.
func (f *family) noteDeparture(member int, peer *control.Peer, fate control.Fate) {
	f.gone[member] = peer
	dead := f.allDead()
	if i, known := slices.BinarySearch(dead, member); fate == control.Died && !known {
		f.deadMembers.Store(new(slices.Insert(slices.Clone(dead), i, member)))
	}
}

// mourn follows the failing of a peer's links.
func (s *session) mourn(peer *control.Peer) {
	fate, members := peer.Fate(), map[*family]int{}
	var mended []*family
	s.forFamiliesOf(peer, func(f *family, member int) {
		members[f] = member
		f.noteDeparture(member, peer, fate) // the family may be newer than the verdict
		if f.tellRing(member, peer) {
			mended = append(mended, f)
		}
	})
	s.nameWards(peer, mended)
	s.mu.Lock()
	comms := slices.Collect(maps.Values(s.comms))
	s.mu.Unlock()
	for _, c := range comms {
		if c == nil {
			continue
		}
		if member, found := members[c.family]; found {
			c.tellMourners(member, fate == control.Died)
		}
	}
	s.endpoint.Host.Bell.Ring()
}

func (c *Comm) tellMourners(member int, died bool) {
	rank := member
	if c.members != nil {
		rank = slices.Index(c.members, int32(member))
	}
	if rank < 0 {
		return
	}
	for _, tell := range c.session.mourners {
		tell(c, rank, died)
	}
}

func (d *deaths) allDead() []int {
	if dead := d.deadMembers.Load(); dead != nil {
		return *dead
	}
	return nil
}

func (d *deaths) hasDied(member int) bool {
	_, found := slices.BinarySearch(d.allDead(), member)
	return found
}

// dead takes no lock. The rank's links fail a moment after it turns true.
func (c *Comm) dead(rank int) bool { return c.hasDied(c.member(rank)) }

// departed reports whether a rank is dead or has left.
func (c *Comm) departed(rank int) bool {
	c.fatesMu.Lock()
	defer c.fatesMu.Unlock()
	return c.gone[c.member(rank)] != nil
}

// deadRanks returns them in rising order, in a list that nobody may change. It takes no lock.
func (c *Comm) deadRanks() []int {
	members := c.allDead()
	if members == nil || c.members == nil {
		return slices.Clip(members)
	}
	known := c.toll.Load()
	if known == nil || known.members < len(members) {
		known = &toll{len(members), c.ranksWhere(c.dead)}
		c.toll.Store(known)
	}
	return slices.Clip(known.ranks)
}

// toll spares each collective and each wait for any rank a pass over all ranks, once the family has lost one.
type toll struct {
	members int // how many had died, at least
	ranks   []int
}

// causeOfDeath reads on from a dead rank's name.
func (c *Comm) causeOfDeath(rank int) string {
	c.fatesMu.Lock()
	defer c.fatesMu.Unlock()
	if peer := c.gone[c.member(rank)]; peer != nil {
		return causeOf(peer)
	}
	return errDied.Error()
}

var errDied = errors.New("died")

func causeOf(peer *control.Peer) string { return cmp.Or(peer.Cause(), errDied).Error() }

// watch sees to it that this rank hears if that one leaves. It hears of a death anyway.
func (c *Comm) watch(rank int) {
	c.fatesMu.Lock()
	defer c.fatesMu.Unlock()
	if member := c.member(rank); !c.watched[member] && c.founder != nil {
		c.watched[member] = !c.hasSocketTo(member) || c.peerOf(member).Send("watch", nil, control.NoFile) == nil
	}
}

// declareDead takes the word of another rank. The caller may hold the session's lock.
func (c *Comm) declareDead(rank int, cause string) {
	if c.dead(rank) || rank == c.rank {
		return
	}
	c.fatesMu.Lock()
	defer c.fatesMu.Unlock()
	if c.founder != nil {
		c.condemn(c.member(rank), cause, c.arbiter == nil)
	}
}

// The rest needs the family's lock, and its founder.

func (f *family) condemn(member int, cause string, mayRun bool) {
	peer := f.peerOf(member)
	peer.Condemn(errors.New(cause), mayRun)
	f.noteDeparture(member, peer, control.Died)
}

func (f *family) peerOf(member int) *control.Peer { return f.founder.target(member).Peer }

// hasSocketTo reports whether the control plane can reach a member. Between hosts, the mpi provider does without it.
func (f *family) hasSocketTo(member int) bool {
	return !f.isReachedByMPI(member) || f.roster.Near(member)
}

func (f *family) isReachedByMPI(member int) bool {
	return f.borrowed != nil && f.routes.network(member) == f.borrowed
}
