package core

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/boot/rendezvous"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/settings"
	"pmr/core/internal/transfer"
)

// Group is another library's communicator, of which only pairs of ranks ever meet.
type Group = rendezvous.Group

// AnnounceAbort shows the message of an abort that the caller is about to make through its MPI.
func AnnounceAbort(rank, status int, message string) { boot.AnnounceAbort(rank, status, message) }

// pairs holds the communicators of two ranks that stand behind ConnectPair. One serves all the
// connections between its ranks in one group, so only the first waits for the peer.
type pairs struct {
	lines sync.Map // *rendezvous.Line, by the group's key

	mu      sync.Mutex
	desk    rendezvous.Desk
	known   map[*rendezvous.Line]map[int]*pair // by peer; the null rank stands for this one too
	crowded bool
	retired []*pair // they last as long as their connections
}

// pair is the outcome of a meeting.
type pair struct {
	comm *Comm
	twin *Comm // for the library's own ids; made on first use
	err  error
}

// PairRequest asks for one connection.
type PairRequest struct {
	Key               int64                 // tells the live groups apart
	Open              func() (Group, error) // called for a key that is new
	Peer              int
	SendID, ReceiveID int32
	OwnIDs            bool // they never meet the program's
}

// ConnectPair is Connect in a group that has no communicator. It may wait for the peer.
func (p *Process) ConnectPair(caller Caller, environ []string, request PairRequest) (*Connection, error) {
	ps := &p.pairs
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.known == nil {
		chosen, err := settings.Load(environ)
		if err != nil {
			return nil, err
		}
		ps.desk.Patience = chosen.ConnectTimeout
		ps.known, ps.crowded = map[*rendezvous.Line]map[int]*pair{}, boot.Crowded(environ)
	}
	ps.collect(caller)
	line, err := ps.line(request)
	if err != nil {
		return nil, err
	}
	standing := p.presence.show(func() boot.Standing { return boot.StandingBeside(environ, line.Rank(), line.Size()) })
	peer := request.Peer
	if peer != NullRank && (peer < 0 || peer >= line.Size()) {
		return nil, fault.New(fault.Argument, "rank %d: rank %d is out of range; give one from 0 to %d, or MPI_PROC_NULL",
			line.Rank(), peer, line.Size()-1)
	}
	meet := func(line *rendezvous.Line, peer int, host *rendezvous.Pair) {
		comm, err := p.CommFromHost(caller, environ, host)
		if err == nil && ps.crowded { // two ranks alone cannot tell
			comm.crowded = true
		}
		if old := ps.known[line][peer]; old != nil { // one of the two has finalized since
			ps.retired = append(ps.retired, old)
		}
		ps.known[line][peer] = &pair{comm: comm, err: err}
	}
	if peer == NullRank || peer == line.Rank() && !line.Inter() {
		if peer = NullRank; !ps.known[line][peer].lives() {
			meet(line, peer, line.Alone())
		}
	} else if err := p.awaitPair(caller, standing, line, peer, meet); err != nil {
		return nil, fmt.Errorf("rank %d: cannot connect to rank %d: %w", line.Rank(), peer, err)
	}
	return ps.known[line][peer].connect(caller, request)
}

func (ps *pairs) line(request PairRequest) (*rendezvous.Line, error) {
	if line, found := ps.lines.Load(request.Key); found {
		return line.(*rendezvous.Line), nil
	}
	group, err := request.Open()
	if err != nil {
		return nil, err
	}
	line := ps.desk.Open(group)
	ps.lines.Store(request.Key, line)
	ps.known[line] = map[int]*pair{}
	return line, nil
}

// awaitPair lets go of the lock between its polls, so that other threads can knock.
func (p *Process) awaitPair(caller Caller, standing boot.Standing, line *rendezvous.Line, peer int, meet rendezvous.Meet) error {
	ps := &p.pairs
	start, warned, vigil := time.Now(), false, transfer.BeginVigil(caller)
	defer vigil.End()
	for pace := rendezvous.NewPace(); ; {
		ReserveStack()
		if ps.known[line] == nil {
			return fault.New(fault.State, "another thread has freed the MPI communicator")
		}
		met := ps.known[line][peer].lives()
		if done, err := ps.desk.Want(line, peer, met); done || err != nil {
			return err
		}
		if !met && !warned && time.Since(start) >= ps.desk.Patience {
			warned = true
			showWarning(fmt.Sprintf("rank %d has waited %v for rank %d to create a connection, and waits on; if that rank is in "+
				"a barrier or the like, create both ends before it", line.Rank(), ps.desk.Patience, peer))
		}
		moved, err := ps.desk.Serve(meet)
		if err != nil {
			return err
		}
		if moved {
			pace = rendezvous.NewPace()
			continue
		}
		ps.mu.Unlock()
		p.advanceTransfers(caller)
		vigil.Stalled(func(Caller) live.Wait { return describeMeeting(standing, line, peer) })
		pace.Pause()
		ps.mu.Lock()
	}
}

// describeMeeting can name the peer only in a group that looks like the world.
func describeMeeting(standing boot.Standing, line *rendezvous.Line, peer int) live.Wait {
	if line.Inter() || line.Rank() != standing.Rank || line.Size() != standing.Size {
		return live.Wait{Text: fmt.Sprintf("number %d of its MPI communicator to create a connection", peer)}
	}
	return live.Wait{Text: fmt.Sprintf("rank %d to create a connection", peer), Ranks: live.RanksOf(peer)}
}

// advanceTransfers is for the mpi provider, which may have no other thread to do so.
func (p *Process) advanceTransfers(caller Caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil {
		_, _ = p.session.endpoint.Try(caller, false, noGoal{}, nil)
	}
}

type noGoal struct{}

func (noGoal) Poll(Caller) (direct.Progress, error) { return direct.Stalled, nil }

// lives reports whether the ranks have met, and need not again. A failure stands, as it does on both.
func (r *pair) lives() bool { return r != nil && (r.err != nil || !r.comm.freed.Load()) }

func (r *pair) connect(caller Caller, request PairRequest) (n *Connection, err error) {
	if r.err != nil {
		return nil, r.err
	}
	comm := r.comm
	if request.OwnIDs {
		if r.twin == nil {
			if r.twin, err = comm.Subset(0, 1, comm.size); err != nil {
				return nil, err
			}
		}
		comm = r.twin
	}
	peer := comm.size - 1 - comm.rank
	if request.Peer == NullRank {
		peer = NullRank
	}
	if n, err = comm.Connect(caller, peer, request.SendID, request.ReceiveID); err == nil {
		n.peer = request.Peer // for messages
	}
	return n, err
}

func (r *pair) free(caller Caller) (err error) {
	for _, comm := range []*Comm{r.twin, r.comm} {
		if comm != nil {
			err = cmp.Or(err, unlessFreed(comm.Free(caller)))
		}
	}
	return err
}

// ForgetGroup comes as a group goes away. Its connections live on. The other library calls it
// from within its own calls, so the rest is left to collect.
func (p *Process) ForgetGroup(key int64) {
	if line, found := p.pairs.lines.LoadAndDelete(key); found {
		line.(*rendezvous.Line).Close()
	}
}

func (ps *pairs) retireForgotten() {
	for _, line := range ps.desk.Prune() {
		for _, r := range ps.known[line] {
			ps.retired = append(ps.retired, r)
		}
		delete(ps.known, line)
	}
}

// collect frees the pairs that have no connection, and can get none.
func (ps *pairs) collect(caller Caller) {
	if ps.retireForgotten(); len(ps.retired) == 0 {
		return
	}
	used := map[*family]bool{}
	for _, n := range all(func(*Connection) bool { return true }) {
		used[n.comm.family] = true
	}
	ps.retired = slices.DeleteFunc(ps.retired, func(r *pair) bool {
		unused := r.comm == nil || !used[r.comm.family]
		if unused {
			_ = r.free(caller) // nothing is posted
		}
		return unused
	})
}

// closePairs delivers what was posted and frees all pairs, as the other library ends.
// It reports whether there was one.
func (p *Process) closePairs(caller Caller) (some bool, err error) {
	ps := &p.pairs
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for key := range ps.lines.Range {
		p.ForgetGroup(key.(int64))
	}
	ps.retireForgotten()
	for _, r := range ps.retired {
		some, err = true, cmp.Or(err, r.free(caller))
	}
	ps.retired = nil
	return some, err
}

// finalizeIfUnused is for programs that know of no finalize but the other library's.
func (p *Process) finalizeIfUnused(caller Caller) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.session; s == nil || s.joining > 0 || len(s.allComms()) > 0 {
		return nil
	}
	return p.finalizeLocked(caller)
}
