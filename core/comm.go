package core

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"pmr/core/internal/boot"
	"pmr/core/internal/boot/rendezvous"
	"pmr/core/internal/collective"
	"pmr/core/internal/contexts"
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/transfer"
)

var commPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Comm{})}

// Comm is a communicator.
type Comm struct {
	named
	*family
	session    *session
	context    uint64 // the same on every rank, and on no other communicator of any of them
	rank, size int
	members    []int32 // by rank, its number in the family; nil if they are the same
	offspring  uint64  // how many communicators and shared arrays were made from this one
	isWorld    bool    // it is a family's first, and has all ranks in their order
	grid       *grid   // nil unless it is one

	placement   collective.Placement
	inRankOrder bool // as the placement says

	timeoutBits atomic.Uint64 // seconds, as a float64
	notice      atomic.Pointer[notice]
	freed       atomic.Bool
	toll        atomic.Pointer[toll]
	deriving    atomic.Bool
	vital       atomic.Pointer[string] // why a death must end the job, or nil

	connectMu sync.Mutex        // keeps Connect and Free apart
	subsets   map[subset]uint64 // how often each was made

	guard       transfer.Guard
	state       *direct.Comm
	collectives collectives
	mail        commMail
	access      commAgent
	recovery    recovery
}

// newComm makes a communicator of a job's ranks. host, unless nil, can carry its data.
func (s *session) newComm(caller Caller, job boot.Job, host Host) (_ *Comm, err error) {
	c := &Comm{family: newFamily(job), session: s, rank: job.Rank(), size: job.Size()}
	if pair, ok := host.(*rendezvous.Pair); ok {
		c.labels = pair.Labels()
	}
	c.timeoutBits.Store(math.Float64bits(math.Inf(1)))
	if err = c.meet(caller); err != nil {
		return nil, err
	}
	if host != nil {
		c.learnWorldRanks()
	}
	c.isWorld = c.world == nil && c.size == s.standing.Size
	c.crowded, c.placement = c.roster.Crowded(), c.place()
	if err = c.findRoutes(caller, host); err == nil {
		c.followDeaths()
		err = c.open()
	}
	if err != nil {
		s.forgo(caller, c.context)
		c.forgetRanks(caller)
		return nil, err
	}
	return c, nil
}

// meet learns the roster and the context, which other ranks may use before this one knows it.
func (c *Comm) meet(caller Caller) (err error) {
	book := &c.session.endpoint.Contexts
	book.BeginJoin()
	if c.roster, err = c.swapCards(caller); err == nil {
		c.context = contexts.Joined(c.roster.Context())
		book.Admit(c.context)
	}
	for _, context := range book.EndJoin() {
		c.session.forgo(caller, context)
	}
	return err
}

// open gives a communicator, whose ranks are settled, its state and its handle.
func (c *Comm) open() error {
	s := c.session
	c.inRankOrder = c.placement.InRankOrder()
	record, err := commPool.Get()
	if err != nil {
		return c.wrap(err)
	}
	c.state = (*direct.Comm)(offheap.At(record))
	c.state.Rank, c.state.Size = int32(c.rank), int32(c.Size())
	c.state.Crowded, c.state.Portable = c.crowded, !s.SIMD
	c.guard.Protect(&c.state.Ownership)
	c.collectives.open(c, 0, &c.state.Engine, &c.notice)
	if err := c.register(direct.CommKind, &c.state.Record, c); err != nil {
		commPool.Put(record)
		return c.wrap(err)
	}
	s.add(c)
	return nil
}

// Rank returns this process's rank.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

func (c *Comm) target(rank int) transfer.Target {
	to := transfer.Target{From: c.label(c.rank), Rank: c.label(rank), World: asInWorld.of(c, rank), Owner: (*linkOwner)(c)}
	if rank == NullRank {
		return to
	}
	var location control.Location
	to.Peer = c.session.endpoint.Node.Peer(c.roster.Address(c.member(rank)))
	if to.Route, location = c.routes.to(c.member(rank)); location != nil {
		to.Peer.Locate(location)
	}
	return to
}

// SetTimeout limits each wait. Infinity is no limit.
func (c *Comm) SetTimeout(seconds float64) error {
	if math.IsNaN(seconds) || seconds < 0 {
		return c.fail(fault.Argument, "a timeout of %v seconds is not possible; give 0 or more, or infinity for none", seconds)
	}
	c.timeoutBits.Store(math.Float64bits(seconds))
	return nil
}

// Timeout returns the limit in seconds.
func (c *Comm) Timeout() float64 { return math.Float64frombits(c.timeoutBits.Load()) }

func (c *Comm) limit() time.Duration {
	if seconds := c.Timeout(); seconds < transfer.Forever.Seconds()/2 {
		return time.Duration(seconds * float64(time.Second))
	}
	return transfer.Forever
}

// Abort ends the job, and does not return.
func (c *Comm) Abort(status int, message string) {
	if status == boot.Success {
		status = 1
	}
	c.job.Abort(status, message)
}

// EndJob ends the job with success, and does not return.
func (c *Comm) EndJob() { c.job.Abort(boot.Success, "") }

// Free delivers what was posted, and frees the communicator with its connections and parts.
func (c *Comm) Free(caller Caller) (err error) {
	c.handOverRevocation(caller)
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	c.unregister()
	c.connectMu.Lock()
	c.freed.Store(true)
	c.connectMu.Unlock()
	c.session.withdraw(caller, c)
	c.guard.Retire()

	var heapMemory []offheap.Mapping // it may hold what is yet to be delivered
	for _, h := range all(func(h *Heap) bool { return h.comm == c }) {
		mappings, _ := h.end(caller) // an error means only that another thread was first
		heapMemory = append(heapMemory, mappings...)
	}
	for _, part := range all(func(p part) bool { return p.communicator() == c }) {
		err = cmp.Or(err, unlessFreed(part.Free(caller)))
	}
	err = cmp.Or(err, c.closeAgent(caller), c.closeMail(caller))
	for _, connection := range all(func(n *Connection) bool { return n.comm == c }) {
		err = cmp.Or(err, unlessFreed(connection.Free(caller)))
	}
	c.session.forget(caller, c.context)
	c.collectives.release()
	commPool.Put(uintptr(unsafe.Pointer(c.state)))
	c.leaveFamily(caller)
	c.session.retired.sweep(caller, heapMemory...)
	return err
}

// label returns the number by which the program knows a rank.
func (c *Comm) label(rank int) int {
	if c.labels == nil || rank == NullRank {
		return rank
	}
	return c.labels[rank]
}
