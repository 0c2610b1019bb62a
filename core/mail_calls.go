package core

import (
	"fmt"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/layout"
)

// Status describes a tagged message. It is set only if Known.
type Status = direct.Status

// Any is the source or the tag of a receive or a probe that takes every one.
const Any = direct.Any

// fairReceives is how many receives and probes may pass with no look at the ranks that they do not name.
const fairReceives = 64

// address is the other rank and the tag of a send, a receive or a probe.
type address struct {
	peer, tag int
	receives  bool
}

func addressOf(q *direct.Request) address { return address{int(q.Peer), int(q.Tag), q.Receives} }

func (a address) String() string {
	peer, tag := nameRank(a.peer), fmt.Sprintf("tag %d", a.tag)
	if a.peer == Any {
		peer = "any rank"
	}
	if a.tag == Any {
		tag = "any tag"
	}
	if a.receives {
		return fmt.Sprintf("a message from %s with %s", peer, tag)
	}
	return fmt.Sprintf("a send to %s with %s", peer, tag)
}

// lockFor checks an address, and takes the office's lock.
func (c *Comm) lockFor(caller Caller, a address) (*office, error) {
	badPeer, badTag := a.peer != NullRank && (a.peer < 0 || a.peer >= c.size), a.tag < 0
	switch {
	case badPeer && !a.receives:
		return nil, c.fail(fault.Argument, "rank %d is out of range; send to one from 0 to %d, or to the null rank%s", a.peer, c.size-1, fault.IfAlone(c.size))
	case badPeer && a.peer != Any:
		return nil, c.fail(fault.Argument, "rank %d is out of range; give one from 0 to %d, any source, or the null rank%s", a.peer, c.size-1, fault.IfAlone(c.size))
	case badTag && !a.receives:
		return nil, c.fail(fault.Argument, "a tag of %d is not possible; send with one of 0 or more", a.tag)
	case badTag && a.tag != Any:
		return nil, c.fail(fault.Argument, "a tag of %d is not possible; give 0 or more, or any tag", a.tag)
	}
	if err := c.revoked(); err != nil {
		return nil, err
	}
	o, err := c.office()
	if err == nil {
		err = o.lock(caller)
	}
	if err != nil {
		return nil, err
	}
	if o.box.Revoked() { // just now
		o.leave(caller, false)
		return nil, c.revoked()
	}
	if a.peer == Any {
		o.meetAll()
	}
	if a.receives {
		if o.receives++; o.receives%fairReceives == 0 && o.box.Advance(nil) {
			c.session.endpoint.Host.Bell.Ring()
		}
	}
	return o, nil
}

var nullStatus = Status{Source: NullRank, Tag: Any, Known: true}

// start returns with the office locked, unless it fails.
func (c *Comm) start(caller Caller, a address, array *Array, region *Region) (*office, *direct.Request, error) {
	var memory layout.Layout
	err := memory.Set(array)
	if err == nil && a.receives && !memory.Plain() {
		err = memory.CheckWritable()
	}
	if err != nil {
		return nil, nil, c.wrap(err)
	}
	if region != nil && !region.Holds(memory.Extent()) {
		region = nil
	}
	o, err := c.lockFor(caller, a)
	if err != nil {
		return nil, nil, err
	}
	q, err := o.box.NewRequest(&memory, int32(a.peer), int32(a.tag), a.receives)
	switch {
	case err != nil:
	case a.peer == NullRank:
		q.Status = nullStatus
	case a.receives:
		err = o.box.Receive(q)
	default:
		err = o.box.Send(q, region)
	}
	if err != nil {
		if q != nil {
			o.box.Release(q)
		}
		o.leave(caller, false)
		return nil, nil, c.wrap(err)
	}
	return o, q, nil
}

// Isend starts to send an array, which may begin in region, and returns the handle of a request.
func (c *Comm) Isend(caller Caller, array *Array, region *Region, dest, tag int) (Handle, error) {
	return c.startRequest(caller, address{dest, tag, false}, array, region)
}

// Irecv starts a receive, and returns the handle of a request.
func (c *Comm) Irecv(caller Caller, array *Array, source, tag int) (Handle, error) {
	return c.startRequest(caller, address{source, tag, true}, array, nil)
}

func (c *Comm) startRequest(caller Caller, a address, array *Array, region *Region) (Handle, error) {
	o, q, err := c.start(caller, a, array, region)
	if err != nil {
		return 0, err
	}
	defer o.leave(caller, q.Stage == direct.Queued && !a.receives) // it has looked for credit, and so at all else
	return q.Handle(), nil
}

// Send returns once the array, which may begin in region, is free. After a timeout or an interrupt
// the message is still delivered.
func (c *Comm) Send(caller Caller, array *Array, region *Region, dest, tag int) error {
	_, err := c.transact(caller, address{dest, tag, false}, array, region)
	return err
}

// Recv receives a message. After a timeout or an interrupt it has taken none.
func (c *Comm) Recv(caller Caller, array *Array, source, tag int) (Status, error) {
	return c.transact(caller, address{source, tag, true}, array, nil)
}

func (c *Comm) transact(caller Caller, a address, array *Array, region *Region) (Status, error) {
	o, q, err := c.start(caller, a, array, region)
	if err != nil {
		return Status{}, err
	}
	if q.Stage == direct.Ended && q.Fault == fault.None {
		status := q.Status
		o.box.Release(q)
		o.leave(caller, false)
		return status, nil
	}
	w := newMailWait(o, q.Handle())
	defer w.recycle()
	o.leave(caller, false)

	limit := c.limit()
	if err = c.session.endpoint.Await(caller, limit, c.crowded, w, w.describe); err == nil || w.ended {
		return w.conclude(caller, err)
	}
	var lacks missing
	if isEarly(err) {
		lacks.addRequest(caller, w.handle)
	}
	if gone := w.letGo(caller); gone != nil || w.ended { // it may have ended after all
		return w.conclude(caller, gone)
	}
	early := c.endedEarly(err, limit, lacks.only(a), lacks.ranks...)
	switch {
	case early == nil:
		return Status{}, err
	case a.receives:
		return Status{}, fmt.Errorf("%w; none was taken, and a later receive can get it", early)
	}
	return Status{}, fmt.Errorf("%w; the message was copied and will still be delivered, so do not send it again", early)
}

// Probe waits for the message that a receive would get, and leaves it.
func (c *Comm) Probe(caller Caller, source, tag int) (Status, error) {
	w, err := c.startProbe(caller, address{source, tag, true})
	if w == nil {
		return nullStatusUnless(err)
	}
	defer w.recycle()
	limit := c.limit()
	if err = c.session.endpoint.Await(caller, limit, c.crowded, (*probeWait)(w), w.describeProbe); isEarly(err) {
		err = c.endedEarly(err, limit, w.nameProbe(caller, asCalled), c.ranksAt(w.address)...)
	}
	return w.conclude(caller, err)
}

// Iprobe is a Probe that does not wait. That a rank has left means only that nothing is found.
func (c *Comm) Iprobe(caller Caller, source, tag int) (Status, error) {
	w, err := c.startProbe(caller, address{source, tag, true})
	if w == nil {
		return nullStatusUnless(err)
	}
	defer w.recycle()
	w.glances = true
	_, err = c.session.endpoint.Try(caller, c.crowded, (*probeWait)(w), w.describeProbe)
	return w.conclude(caller, err)
}

func nullStatusUnless(err error) (Status, error) {
	if err != nil {
		return Status{}, err
	}
	return nullStatus, nil
}

// startProbe gives no wait for the null rank.
func (c *Comm) startProbe(caller Caller, a address) (*mailWait, error) {
	o, err := c.lockFor(caller, a)
	if err != nil {
		return nil, err
	}
	defer o.leave(caller, false)
	if a.peer == NullRank {
		return nil, nil
	}
	if a.peer != Any {
		if err := o.box.Open(a.peer); err != nil {
			return nil, c.wrap(err)
		}
	}
	w := newMailWait(o, 0)
	w.address = a
	return w, nil
}

// probeWait is the goal of a probe.
type probeWait mailWait

func (g *probeWait) Poll(caller Caller) (direct.Progress, error) {
	w, o := (*mailWait)(g), g.office
	if err := o.lock(caller); err != nil {
		return direct.Stalled, err
	}
	source, tag, moved := int32(w.address.peer), int32(w.address.tag), false
	defer func() { o.leave(caller, moved) }()
	if w.status = o.box.Probe(source, tag); !w.status.Known {
		moved = o.box.AdvanceWith(source, nil)
		w.status = o.box.Probe(source, tag)
	}
	switch {
	case w.status.Known:
		return direct.Finished, nil
	case moved:
		return direct.Moved, nil
	case o.box.Revoked():
		return direct.Stalled, o.comm.revoked()
	case source == Any && len(o.comm.unacknowledged()) > 0:
		if moved = o.catchUp(caller); moved {
			return direct.Moved, nil
		}
		return direct.Stalled, o.comm.unacknowledgedBy(w.address)
	case w.glances && (source == Any || !o.comm.dead(w.address.peer)):
		return direct.Stalled, nil
	case o.hopeless(w.address, &w.since):
		w.failure = o.explainLoss(w.address)
		return direct.Finished, nil
	}
	return direct.Stalled, o.obstacle(caller, w.address)
}
