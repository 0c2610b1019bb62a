package core

import (
	"fmt"

	"pmr/core/internal/direct"
	"pmr/core/internal/live"
	"pmr/core/internal/mailbox"
)

var hindrances = map[mailbox.Hindrance]string{
	mailbox.NoRoom:    "which that rank is not reading",
	mailbox.Paused:    "paused, since that rank's message pool is full",
	mailbox.Unmatched: "which that rank has neither received nor taken into its pool",
}

// addRequest passes over one that has ended, and a handle of 0.
func (m *missing) addRequest(caller Caller, handle Handle) {
	o, err := officeOf(handle)
	if err != nil || o.lock(caller) != nil {
		return
	}
	defer o.leave(caller, false)
	q, err := o.request(handle)
	if err != nil || q.Stage == direct.Ended {
		return
	}
	a, details := addressOf(q), nameSize(q.Bytes, q.Receives)
	switch {
	case !q.Receives:
		details += ", " + hindrances[o.box.Hindrance(q)]
	case q.Stage == direct.Moving:
		a.peer, a.tag, details = int(q.Status.Source), int(q.Status.Tag), nameSize(q.Status.Bytes, false)+", on their way"
	default:
		if other := o.otherTag(a, m.numbering); other != "" {
			details += "; " + other
		}
	}
	ranks := m.numbering.ofAll(o.comm, o.comm.ranksAt(a))
	a.peer = m.numbering.of(o.comm, a.peer)
	m.add(fmt.Sprintf("%v (%s)", a, details), ranks...)
}

// otherTag words a message that a receive or a probe would get but for its tag, or gives "". It needs the lock.
func (o *office) otherTag(a address, n numbering) string {
	other := o.box.Unclaimed(int32(a.peer))
	switch {
	case !other.Known || a.tag == Any || a.tag == int(other.Tag):
		return ""
	case a.peer == Any:
		return fmt.Sprintf("one from rank %d with tag %d is waiting to be received", n.of(o.comm, int(other.Source)), other.Tag)
	}
	return fmt.Sprintf("one with tag %d is waiting to be received", other.Tag)
}

// describe is for a wait for one request.
func (w *mailWait) describe(caller Caller) live.Wait {
	lacks := missing{numbering: asInWorld}
	lacks.addRequest(caller, w.handle)
	wait := w.office.comm.lacking(lacks.only(w.address), lacks.ranks...)
	wait.Any = true
	return wait
}

const aWaitForAny = "a wait for any request"

func (w *mailWait) missingAny(caller Caller, n numbering) missing {
	lacks := missing{numbering: n}
	for _, handle := range w.handles {
		lacks.addRequest(caller, handle)
	}
	return lacks
}

func (w *mailWait) describeAny(caller Caller) live.Wait {
	lacks := w.missingAny(caller, asInWorld)
	wait := w.office.comm.lacking(lacks.in(aWaitForAny), lacks.ranks...)
	wait.Any = true
	return wait
}

func (w *mailWait) describeProbe(caller Caller) live.Wait {
	c := w.office.comm
	wait := c.lacking(w.nameProbe(caller, asInWorld), asInWorld.ofAll(c, c.ranksAt(w.address))...)
	wait.Any = true
	return wait
}

func (w *mailWait) nameProbe(caller Caller, n numbering) string {
	o, a := w.office, w.address
	a.peer = n.of(o.comm, a.peer)
	text := a.String() + " in a probe"
	if o.lock(caller) == nil {
		defer o.leave(caller, false)
		if other := o.otherTag(w.address, n); other != "" {
			text += " (" + other + ")"
		}
	}
	return text
}

// only words the one request of a wait.
func (m *missing) only(a address) string {
	if len(m.transfers) == 0 { // it has ended since
		return a.String()
	}
	return m.transfers[0]
}

// ranksAt returns those that could end a wait for an address.
func (c *Comm) ranksAt(a address) []int {
	if a.peer != Any {
		return []int{a.peer}
	}
	return c.ranksWhere(func(rank int) bool { return c.size == 1 || rank != c.rank && !c.departed(rank) })
}

// unsent words what the end of an office waits for.
func (o *office) unsent(caller Caller, n numbering) (string, []int) {
	ranks := n.ofAll(o.comm, o.receivers(caller))
	return nameReceivers(ranks), ranks
}

func (g *deliveryGoal) unsent(caller Caller, n numbering) (string, []int) {
	var members []int // the offices may number the ranks differently
	for _, o := range *g.session.mail.offices.Load() {
		if o.comm.family == g.family {
			for _, rank := range o.receivers(caller) {
				members = append(members, either(n == asInWorld, o.comm.inWorld(rank), o.comm.member(rank)))
			}
		}
	}
	return nameReceivers(members), members
}

func (o *office) receivers(caller Caller) []int {
	if !o.guard.Lock(caller) {
		return nil
	}
	defer o.guard.Unlock(Caller{})
	return o.box.Receivers()
}

func nameReceivers(ranks []int) string {
	return either(len(ranks) == 0, "another rank", nameRanks(ranks)) + " to receive the messages that this one has sent"
}
