package core

import (
	"fmt"
	"slices"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/provider"
	"pmr/core/internal/transfer"
)

// An office is the part that stands for all of its communicator's requests.

func (o *office) String() string      { return "a tagged send or receive" }
func (o *office) communicator() *Comm { return o.comm }
func (*office) forget(Caller, Region) {}

func (o *office) pendingIn(caller Caller, memory Region) bool {
	if !o.guard.Lock(caller) {
		return false
	}
	defer o.guard.Unlock(caller)
	for q := range o.state.Requests {
		low, high := q.Address, q.Address+q.Bytes
		if q.Window != nil {
			low, high = q.Window.Extent()
		}
		if memory.Meets(low, high) {
			return true
		}
	}
	return false
}

// Free frees the requests. Sends that no receiver has room for yet go on from copies, so that
// freeing waits for no other rank's program. The family's last communicator awaits them anyway.
func (o *office) Free(caller Caller) error {
	c := o.comm
	if !o.unregister() || !o.guard.Lock(caller) {
		return errFreed(o)
	}
	o.enter(caller)
	o.closed = true
	o.state.Disown(c.handle)
	if !c.mayUseMail(caller) {
		o.box.Abandon()
	}
	o.box.Close()
	if !c.mayUseMail(caller) {
		o.end()
		return nil
	}
	o.leave(Caller{}, true)
	if c.users.Load() == 1 {
		return nil
	}
	return c.awaitPatiently(caller, (*detachGoal)(o), o.unsent)
}

// detachGoal is reached once a closed office uses none of the program's memory.
type detachGoal office

func (g *detachGoal) Poll(caller Caller) (direct.Progress, error) {
	o := (*office)(g)
	if !o.guard.Lock(caller) {
		return direct.Finished, nil
	}
	if !o.closed {
		o.guard.Unlock(Caller{})
		return direct.Finished, nil
	}
	o.enter(caller)
	moved, finished := o.box.Advance(nil), true
	for q := range o.state.Requests {
		if q.Stage == direct.Ended {
			o.box.Release(q) // or the direct entry would still know its handle
		} else if !o.box.Detach(q) {
			finished = false
		}
	}
	o.leave(Caller{}, moved)
	return transfer.ProgressOf(moved, finished), nil
}

// closeMail follows the freeing of the communicator's parts.
func (c *Comm) closeMail(caller Caller) error {
	if o := c.mail.office.Load(); o == nil {
		c.session.endpoint.Release(caller, provider.MailContext(c.context))
	} else if c.mayUseMail(caller) {
		o.attend(caller, true)
	}
	return nil
}

// end retires the guard, which it needs.
func (o *office) end() {
	m := &o.comm.session.mail
	m.mu.Lock()
	m.offices.Store(new(slices.DeleteFunc(slices.Clone(*m.offices.Load()), func(other *office) bool { return other == o })))
	delete(m.knocks, o.context)
	m.mu.Unlock()
	o.guard.Retire()
	o.box.Free()
	m.session.endpoint.Release(o.caller, o.context)
	o.comm.openOffices.Add(-1)
	m.session.endpoint.Host.Bell.Ring()
}

// deliverMail waits until the other ranks have taken what the family's freed communicators have
// sent, or take no more. All else is closed by then, so none of them waits for this rank in turn.
func (c *Comm) deliverMail(caller Caller) {
	if c.openOffices.Load() > 0 {
		goal := &deliveryGoal{Comm: c, since: transfer.Now()}
		_ = c.awaitPatientlyAs(c.member(c.rank), caller, goal, goal.unsent) // it has no way to fail
	}
}

type deliveryGoal struct {
	*Comm
	since   time.Duration
	trouble spell
}

func (g *deliveryGoal) Poll(caller Caller) (direct.Progress, error) {
	node := g.session.endpoint.Node
	moved, failure := false, node.Failure()
	givesUp := g.trouble.lasts(failure) // a shortage that passes must lose nothing
	if givesUp && !node.Expelled() {
		unsent, _ := g.unsent(caller, asCalled)
		showWarning(fmt.Sprintf("rank %d no longer waits for %s: %v", g.label(g.member(g.rank)), unsent, Explain(failure)))
	}
	for _, o := range *g.session.mail.offices.Load() {
		if o.comm.family != g.family || !o.guard.Lock(caller) {
			continue
		}
		o.enter(caller)
		if transfer.Now()-g.since > meetAfter {
			o.meetIfFew()
		}
		moved = g.mayUseMail(caller) && o.box.Advance(nil) || moved
		if o.box.Delivered() || !g.mayUseMail(caller) || givesUp || node.Expelled() {
			o.end()
		} else {
			o.leave(Caller{}, false)
		}
	}
	return transfer.ProgressOf(moved, g.openOffices.Load() == 0), nil
}
