package core

import (
	"fmt"
	"sync"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/transfer"
)

const (
	// urgeAfter, and a nanosecond for each byte, is how long a long send waits for its receive before it
	// asks for room in the pool. By then the further copy costs little beside the wait.
	urgeAfter = 250 * time.Microsecond
	// meetAfter is how long a wait lasts before it opens routes only to learn of other ranks.
	meetAfter = 50 * time.Millisecond
	// fewRanks can all be met by a send, in case they wait for each other in a circle.
	fewRanks = 256
)

// mailWait is the goal of a wait for one request, or for the first of several.
type mailWait struct {
	office  *office
	handle  Handle
	handles []Handle // instead of handle; those that are 0 are passed over
	address address
	since   int64 // of a probe, as in a request
	glances bool  // a probe does not wait

	// How it has ended.
	ended   bool
	index   int
	status  Status
	failure *Error
}

// A goal escapes to the heap. A sync.Pool would allocate again after each collection.
var spareWaits struct {
	sync.Mutex
	list []*mailWait
}

func newMailWait(o *office, handle Handle) (w *mailWait) {
	spareWaits.Lock()
	defer spareWaits.Unlock()
	if last := len(spareWaits.list) - 1; last >= 0 {
		w, spareWaits.list = spareWaits.list[last], spareWaits.list[:last]
	} else {
		w = new(mailWait)
	}
	w.office, w.handle = o, handle
	return w
}

func (w *mailWait) recycle() {
	*w = mailWait{}
	spareWaits.Lock()
	defer spareWaits.Unlock()
	spareWaits.list = append(spareWaits.list, w)
}

// officeOf returns the office of a request. Only its lock makes sure that the request exists.
func officeOf(handle Handle) (*office, error) {
	if q := direct.RequestAt(handle.Slot()); q != nil && handle != 0 && q.Handle() == handle {
		if box := q.Box; box != nil {
			return Find[*office](box.Office)
		}
	}
	if handle == 0 {
		return Find[*office](0)
	}
	return nil, errEnded()
}

func errEnded() error {
	return fault.New(fault.Handle, "the request has ended or was freed, by itself or with its communicator, or never was one")
}

// request needs the lock.
func (o *office) request(handle Handle) (*direct.Request, error) {
	if q := direct.RequestAt(handle.Slot()); q != nil && q.Box == o.state && q.Handle() == handle {
		return q, nil
	}
	return nil, errEnded()
}

func (w *mailWait) Poll(caller Caller) (direct.Progress, error) {
	o := w.office
	if err := o.lock(caller); err != nil {
		return direct.Stalled, err
	}
	q, err := o.request(w.handle)
	moved := err == nil && q.Stage != direct.Ended && o.box.AdvanceWith(q.Peer, q)
	if err == nil {
		err = w.judge(caller, q, moved)
	}
	o.leave(caller, moved)
	return transfer.ProgressOf(moved, w.ended), err
}

// judge follows a pass. It collects a request that has ended or cannot end well, and returns why
// the wait must stop though the request is pending.
func (w *mailWait) judge(caller Caller, q *direct.Request, moved bool) error {
	o := w.office
	w.address = addressOf(q)
	switch {
	case q.Stage == direct.Ended:
	case q.Stage == direct.Announced:
		if !q.Urged && waitedSince(&q.Since) > urgeAfter+time.Duration(q.Bytes) {
			o.box.Urge(q)
		}
	case q.Stage != direct.Queued || !q.Receives || moved:
	case q.Peer == Any && len(o.comm.unacknowledged()) > 0:
		if moved = o.catchUp(caller); !moved {
			return o.comm.unacknowledgedBy(w.address)
		}
	case o.hopeless(w.address, &q.Since):
		o.box.Withdraw(q)
		q.Fault = fault.PeerFailed
	}
	if q.Stage == direct.Ended {
		w.collect(q)
		return nil
	}
	if moved {
		return nil
	}
	if !q.Receives && o.comm.borrowed != nil && waitedSince(&q.Since) > meetAfter {
		o.meetIfFew()
	}
	return o.obstacle(caller, w.address)
}

// catchUp follows the news of a death, which comes after all that the dead rank has sent. It reports
// whether anything moved.
func (o *office) catchUp(caller Caller) bool {
	o.enter(caller)
	return o.box.Advance(nil)
}

func waitedSince(since *int64) time.Duration {
	now := transfer.Now()
	if *since == 0 {
		*since = int64(now)
	}
	return now - time.Duration(*since)
}

func (o *office) meetIfFew() {
	if o.comm.size <= fewRanks {
		o.meetAll()
	}
}

// hopeless reports whether no message can come. A slow wait for any source watches one more rank
// that may be alive, and so in the end learns if none is.
func (o *office) hopeless(a address, since *int64) bool {
	rank := o.box.Awaitable(int32(a.peer), int32(a.tag))
	if rank >= 0 && a.peer == Any && waitedSince(since) > meetAfter {
		o.open(int(rank))
	}
	return rank < 0
}

// obstacle returns why a wait would be in vain for a reason of this process's, or nil.
func (o *office) obstacle(caller Caller, a address) error {
	var err error
	if carrier, _ := o.box.Carrier(int32(a.peer)); carrier != nil {
		err = carrier.(*transfer.Mailway).Stranded(caller)
	} else {
		err = o.comm.session.endpoint.Node.Failure()
	}
	if err == nil && a.peer == Any {
		err = o.reopen()
	}
	if err != nil {
		return o.comm.wrap(err)
	}
	return nil
}

// letGo returns once nobody can touch the request's buffer, and frees the request. If that has
// ended meanwhile, it is collected.
func (w *mailWait) letGo(caller Caller) error {
	return w.office.comm.awaitPatiently(caller, (*letGoWait)(w), func(caller Caller, n numbering) (string, []int) {
		lacks := missing{numbering: n}
		lacks.addRequest(caller, w.handle)
		return lacks.only(w.address), lacks.ranks
	})
}

type letGoWait mailWait

func (g *letGoWait) Poll(caller Caller) (direct.Progress, error) {
	w, o := (*mailWait)(g), g.office
	if err := o.lock(caller); err != nil {
		return direct.Stalled, err
	}
	moved := false
	defer func() { o.leave(caller, moved) }()
	q, err := o.request(w.handle)
	switch {
	case err != nil:
		return direct.Stalled, err
	case q.Stage == direct.Ended:
		w.collect(q)
	case q.Receives && o.box.Withdraw(q):
		o.box.Release(q)
		moved = true // another receive may have its message
	case q.Receives || !o.box.Detach(q):
		moved = o.box.AdvanceWith(q.Peer, q)
		return transfer.ProgressOf(moved, false), nil
	}
	return direct.Finished, nil
}

// WaitRequest waits for a request to end, and frees it then.
func WaitRequest(caller Caller, handle Handle) (Status, error) {
	o, err := officeOf(handle)
	if err != nil {
		return Status{}, err
	}
	w := newMailWait(o, handle)
	defer w.recycle()
	limit := o.comm.limit()
	err = o.comm.session.endpoint.Await(caller, limit, o.comm.crowded, w, w.describe)
	if isEarly(err) {
		var lacks missing
		lacks.addRequest(caller, handle)
		early := o.comm.endedEarly(err, limit, lacks.only(w.address), lacks.ranks...)
		err = fmt.Errorf("%w; the request is still pending, and can be waited for again", early)
	}
	return w.conclude(caller, fault.LeftPending(err))
}

// TestRequest is a WaitRequest that does not block.
func TestRequest(caller Caller, handle Handle) (done bool, status Status, err error) {
	o, err := officeOf(handle)
	if err != nil {
		return false, Status{}, err
	}
	w := newMailWait(o, handle)
	defer w.recycle()
	_, err = o.comm.session.endpoint.Try(caller, o.comm.crowded, w, w.describe)
	status, err = w.conclude(caller, fault.LeftPending(err))
	return w.ended, status, err
}

// FreeRequest returns once nobody can touch the buffer. A send is still delivered.
func FreeRequest(caller Caller, handle Handle) error {
	o, err := officeOf(handle)
	if err != nil {
		return err
	}
	w := newMailWait(o, handle)
	defer w.recycle()
	return w.letGo(caller)
}
