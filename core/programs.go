package core

import (
	"math"
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
	"pmr/core/internal/transfer"
)

const (
	// ringBytes is the most that a collective sends through a ring at once, rounding aside. Both it
	// and the part of the vector that it is combined with stay in a core's own cache.
	ringBytes = 32 << 10
	// wireBytes is the same for a wire, where each message costs far more.
	wireBytes = relay.ParcelBytes
	// mixedBytes serves where there are both, and where all ranks send at once. It is as long as a ring is sure to hold.
	mixedBytes = ring.BulkBytes / 2
	// frameBytes cuts a message in a ring, so that its receiver works on one piece while the next is written.
	frameBytes = collective.MaxElementBytes
	// From these vectors on, slices save more copying than their second step costs. Between two
	// ranks they save none.
	sliceRingsFrom = 4 << 10
	sliceWiresFrom = 32 << 10

	arenaBytes = 16 << 10
	// keptBytes is the longest copy of an array whose memory stays for the next collective.
	keptBytes = 4 << 20
)

// collectives is what a communicator keeps for them. Its guard protects it.
type collectives struct {
	engine
	waits
	tables     offheap.Mapping // of programs, of the parts' edges, and toldCounts
	toldCounts uintptr
	made       uint64 // persistent allreduces so far
	// persistents are those that are not freed, by number. The session's lock protects the map.
	persistents map[uint64]*Persistent
}

// partner is a rank that some program exchanges messages with.
type partner struct {
	*transfer.Link
	peer *control.Peer
}

// programs is the memory and the links that an engine's programs use.
type programs struct {
	partners map[int32]partner
	arenas   []offheap.Mapping
	unused   uintptr // bytes at the start of the last arena
	scratch  room    // and the stage
}

// room is memory that grows to the largest need.
type room struct{ offheap.Mapping }

func (r *room) reserve(bytes uintptr) error {
	if bytes <= r.Bytes {
		return nil
	}
	larger, err := offheap.Private(bytes)
	if err == nil {
		r.Unmap()
		r.Mapping = larger
	}
	return err
}

// trimCopies follows a blocking collective, before its guard lets another begin.
func (r *run) trimCopies() {
	for _, held := range [...]*room{&r.inCopy, &r.outCopy} {
		if held.Bytes > keptBytes {
			held.Unmap()
		}
	}
}

// prepare readies the communicator's state for its first collective. Only the pages of the tables
// that are used become resident.
func (c *Comm) prepare() (err error) {
	k, s, ranks := &c.collectives, c.state, uintptr(c.size)
	programBytes, edgeBytes := 8*ranks*uintptr(collective.AlgorithmCount), 2*8*(ranks+1)
	if k.tables, err = offheap.Private(programBytes + edgeBytes + 8*ranks); err != nil {
		return err
	}
	s.Programs, s.Edges, k.toldCounts = k.tables.Address, k.tables.Address+programBytes, k.tables.Address+programBytes+edgeBytes
	switch {
	case c.size <= 2:
		s.SliceFrom = math.MaxInt
	case c.routes.ways != nil:
		s.SliceFrom = sliceWiresFrom
	default:
		s.SliceFrom = sliceRingsFrom
	}
	return nil
}

// layOut makes an algorithm's program, and connects to its partners.
func (e *engine) layOut(caller Caller, algorithm collective.Algorithm, root int) (*direct.Program, error) {
	c := e.comm
	schedule := c.placement.Schedule(algorithm, c.rank, root)
	if err := e.connect(caller, schedule); err != nil {
		return nil, err
	}
	segment, frame := c.messageBytes(algorithm, schedule)
	scratch := segment
	if schedule.Form == collective.WholeParts {
		segment, scratch = math.MaxInt, uintptr(c.size)*collective.TreePartBytes
	}
	if err := e.scratch.reserve(2 * scratch); err != nil {
		return nil, err
	}
	e.state.SetScratch(e.scratch.Address)
	e.state.Stage = e.scratch.Address + e.scratch.Bytes/2

	const headBytes = unsafe.Sizeof(direct.Program{})
	stepBytes := uintptr(len(schedule.Steps)) * unsafe.Sizeof(direct.Step{})
	at, err := e.allocate(headBytes + stepBytes)
	if err != nil {
		return nil, err
	}
	program := (*direct.Program)(offheap.At(at))
	program.First, program.End, program.SegmentBytes = at+headBytes, at+headBytes+stepBytes, segment
	program.Form, program.Synchronizes = schedule.Form, algorithm.Synchronizes()
	steps := unsafe.Slice((*direct.Step)(offheap.At(program.First)), len(schedule.Steps))
	for i, step := range schedule.Steps {
		steps[i].Step, steps[i].FrameBytes, steps[i].Entire = step, math.MaxInt, step.Span == collective.Entire
		program.ReadsOutput = program.ReadsOutput || step.Left == collective.Output || step.Right == collective.Output
		if link := e.partners[step.Peer].Link; link != nil && link.Relayed != nil {
			steps[i].Relayed, steps[i].FrameBytes, program.Relayed = true, relay.MaxParcel, true
		} else if link != nil {
			steps[i].Link, steps[i].FrameBytes = link.State, frame
		}
	}
	return program, nil
}

// messageBytes returns a schedule's segment, which is the same on every rank, and the limit of a
// frame in a ring. An allreduce's segment is the longest vector whose messages are each one frame.
func (c *Comm) messageBytes(algorithm collective.Algorithm, schedule collective.Schedule) (segment, frame uintptr) {
	near := uintptr(wireBytes)
	if c.sharesMemory || algorithm == collective.WholeInRankOrder || algorithm == collective.SlicedInRankOrder {
		near = ringBytes
	}
	switch spread, far := uintptr(schedule.Spread), wireBytes*uintptr(schedule.FarSpread); {
	case spread == 1 && far == 0 && c.size == 2 && near == ringBytes: // no slice is rounded up, and fewer turns gain a tenth
		return ring.MaxPayload, ring.MaxPayload
	case spread != 0 && far != 0:
		return min(near*spread, far), ring.MaxPayload
	case spread != 0 || far != 0:
		return max(near*spread, far), ring.MaxPayload
	case c.sharesMemory && algorithm.Synchronizes(): // both ends are busy sending, so short frames gain nothing
		return mixedBytes, ring.MaxPayload
	case c.sharesMemory && !c.placement.OneHost():
		return mixedBytes, frameBytes
	}
	return near, frameBytes
}

// connect links to a schedule's partners. The first time it also links to those of the allreduce,
// along which notices spread.
func (e *engine) connect(caller Caller, schedule collective.Schedule) error {
	c := e.comm
	var ranks []int
	if len(e.arenas) == 0 {
		ranks = c.placement.Partners(c.rank)
	}
	for _, step := range schedule.Steps {
		if step.Peer != collective.NoPeer {
			ranks = append(ranks, int(step.Peer))
		}
	}
	key := provider.Key{Context: c.context, Use: provider.Collectives}
	if e.number != 0 { // links of one name pair in the order of their making
		key.Send, key.Receive = 1, 1
	}
	for _, rank := range ranks {
		if _, linked := e.partners[int32(rank)]; !linked {
			to := c.target(rank)
			link, err := c.session.endpoint.Connect(caller, to, key)
			if err != nil {
				return err
			}
			e.partners[int32(rank)] = partner{link, to.Peer}
		}
	}
	return nil
}

func (p *programs) allocate(bytes uintptr) (uintptr, error) {
	if bytes > p.unused {
		arena, err := offheap.Private(max(bytes, arenaBytes))
		if err != nil {
			return 0, err
		}
		p.arenas, p.unused = append(p.arenas, arena), arena.Bytes
	}
	p.unused -= bytes
	return p.arenas[len(p.arenas)-1].Address + p.unused, nil
}

func (e *engine) release() {
	for i := range e.arenas {
		e.arenas[i].Unmap()
	}
	e.scratch.Unmap()
	e.inCopy.Unmap()
	e.outCopy.Unmap()
}

func (k *collectives) release() {
	k.engine.release()
	k.tables.Unmap()
}
