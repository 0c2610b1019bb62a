package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot"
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
	session   *session
	job       boot.Job
	context   uint64 // the same on every rank, and on no other communicator
	rank      int
	addresses []control.Address
	crowded   bool

	timeoutBits atomic.Uint64 // seconds, as a float64
	notice      atomic.Pointer[notice]
	freed       atomic.Bool

	connectMu sync.Mutex // keeps Connect and Free apart

	guard       transfer.Guard
	state       *direct.Comm
	collectives collectives
}

// card is what each rank tells all others when a communicator is made.
type card struct {
	Address control.Address
	CPUs    unix.CPUSet
	Context uint64 // rank 0's counts
}

func (s *session) newComm(caller Caller, job boot.Job) (*Comm, error) {
	c := &Comm{session: s, job: job, rank: job.Rank()}
	c.timeoutBits.Store(math.Float64bits(math.Inf(1)))
	cards, err := c.swapCards(caller)
	if err != nil {
		return nil, err
	}
	c.context, c.crowded = cards[0].Context, isCrowded(cards, c.rank)
	for rank, card := range cards {
		if !s.endpoint.Reaches(s.endpoint.Node.Peer(card.Address)) {
			return nil, c.fail(fault.Launch, "rank %d is on another host or in another network namespace, "+
				"and no provider reaches it; run all ranks on one host", rank)
		}
		c.addresses = append(c.addresses, card.Address)
	}

	record, err := commPool.Get()
	if err != nil {
		return nil, c.wrap(err)
	}
	c.state = (*direct.Comm)(offheap.At(record))
	c.state.Rank, c.state.Size = int32(c.rank), int32(c.Size())
	c.state.Crowded, c.state.Portable = c.crowded, !s.SIMD
	c.guard.Protect(&c.state.Ownership)
	if err := c.register(direct.CommKind, &c.state.Record, c); err != nil {
		commPool.Put(record)
		return nil, c.wrap(err)
	}
	s.add(c)
	return c, nil
}

func (c *Comm) swapCards(caller Caller) ([]card, error) {
	mine := card{Address: c.session.endpoint.Node.Address(), Context: rand.Uint64()}
	_ = unix.SchedGetaffinity(0, &mine.CPUs) // an empty set counts as a core of its own
	blob, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	blobs, err := c.job.Allgather(blob, func() error {
		if ReserveStack(); caller.Interrupts() {
			return c.fail(fault.Interrupted, "interrupted while waiting for the other ranks to start")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	cards := make([]card, len(blobs))
	for rank := range cards {
		if err := json.Unmarshal(blobs[rank], &cards[rank]); err != nil {
			return nil, c.fail(fault.Launch, "cannot read rank %d's address (%v); run one version of pmr on all ranks", rank, err)
		}
	}
	return cards, nil
}

// isCrowded reports whether the ranks that may run on this rank's cores outnumber their cores.
func isCrowded(cards []card, rank int) bool {
	var cores unix.CPUSet
	rivals, mine := 0, &cards[rank]
	for i := range cards {
		other, shared := &cards[i], false
		for word := range mine.CPUs {
			shared = shared || mine.CPUs[word]&other.CPUs[word] != 0
		}
		if shared && other.Address.Host == mine.Address.Host {
			rivals++
			for word := range cores {
				cores[word] |= other.CPUs[word]
			}
		}
	}
	return rivals > cores.Count()
}

// Rank returns this process's rank.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return len(c.addresses) }

func (c *Comm) peer(rank int) *control.Peer {
	if rank == NullRank {
		return nil
	}
	return c.session.endpoint.Node.Peer(c.addresses[rank])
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
func (c *Comm) Abort(status int, message string) { c.job.Abort(status, message) }

// Free delivers what was posted, and frees the communicator and its connections.
func (c *Comm) Free(caller Caller) (err error) {
	if !c.guard.Lock(caller) {
		return errFreed(c)
	}
	c.unregister()
	c.connectMu.Lock()
	c.freed.Store(true)
	c.connectMu.Unlock()
	c.session.remove(c)
	c.guard.Retire()

	for _, connection := range all(func(n *Connection) bool { return n.comm == c }) {
		err = cmp.Or(err, unlessFreed(connection.Free(caller)))
	}
	c.session.endpoint.Release(caller, c.context)
	c.collectives.release()
	commPool.Put(uintptr(unsafe.Pointer(c.state)))
	c.job.Close()
	return err
}

func rankName(rank int) string {
	if rank == NullRank {
		return "the null rank"
	}
	return fmt.Sprintf("rank %d", rank)
}
