package core

import (
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/transfer"
)

// collect frees a request that has ended.
func (w *mailWait) collect(q *direct.Request) {
	o, c := w.office, w.office.comm
	w.ended, w.status = true, q.Status
	switch from := (address{int(q.Status.Source), int(q.Status.Tag), true}); q.Fault {
	case fault.None:
	case fault.Truncated:
		w.failure = c.fail(q.Fault, "%v has %d bytes, but the receive holds %d; the message was dropped, "+
			"so enlarge the buffer, or probe for the size first", from, q.Status.Bytes, q.Bytes)
	case fault.Mismatch:
		w.failure = c.fail(q.Fault, "%v has %v, but the receive holds %v; the message was dropped, "+
			"so use one type on both sides", from, q.Status.Identity(), q.Identity())
	case fault.Revoked:
		w.status, w.failure = Status{}, fault.From(c.revoked())
	default:
		if w.status = (Status{}); q.Receives && q.Status.Known {
			w.failure = o.explainLoss(from)
		} else {
			w.failure = o.explainLoss(addressOf(q))
		}
	}
	o.box.Release(q)
}

// explainLoss needs the lock.
func (o *office) explainLoss(a address) *Error {
	c, verb := o.comm, "complete"
	if a.receives {
		verb = "come"
	}
	if a.peer == Any {
		return c.leftAlone(a.String() + " cannot come")
	}
	carrier, cause := o.box.Carrier(int32(a.peer))
	if cause != nil {
		return c.fail(fault.System, "%v cannot %s, because this rank had to give up its messages with that one: %v", a, verb, Explain(cause))
	}
	reason := "ended or closed its side"
	way, _ := carrier.(*transfer.Mailway)
	if way != nil && way.Died() { // its wire may be yet to end
		reason = c.causeOfDeath(a.peer)
	}
	if way != nil && way.Letters().Lock(Caller{}) {
		if way.Letters().Gone() {
			reason = departure(way.Letters())
		}
		way.Letters().Unlock(Caller{})
	}
	err := c.fail(fault.PeerFailed, "%v cannot %s, because that rank %s", a, verb, reason)
	err.Ranks = []int{a.peer}
	return err
}

// unacknowledgedBy is the failure of a receive or a probe from any source. It is nil if another thread
// has just acknowledged the deaths.
func (c *Comm) unacknowledgedBy(a address) error {
	dead := c.unacknowledged()
	if len(dead) == 0 {
		return nil
	}
	return c.inDoubt(a.String()+" may never come", dead)
}

// conclude gives the result of a wait, with no lock held.
func (w *mailWait) conclude(caller Caller, err error) (Status, error) {
	switch c := w.office.comm; {
	case err != nil && fault.Of(err) == fault.Handle: // another thread may be freeing the communicator
		_ = c.awaitPatiently(caller, (*detachGoal)(w.office), w.office.unsent)
		return Status{}, err
	case err != nil:
		return Status{}, err
	case w.failure == nil:
		return w.status, nil
	case w.failure.Code != fault.PeerFailed:
		return w.status, w.failure
	default:
		c.session.endpoint.Node.CatchUp()
		if err := c.revoked(); err != nil { // the likelier cause of the peer's leaving
			return Status{}, err
		}
		return Status{}, c.blame(w.failure, w.failure.Ranks...)
	}
}
