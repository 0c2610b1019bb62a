package direct

import (
	"pmr/core/internal/collective"
	"pmr/core/internal/offheap"
)

// Persistent is the state of a persistent allreduce. One that has more than a single plain segment
// is diverted for good.
type Persistent struct {
	Record
	Ownership
	In, Out, Count uintptr
	// Pending says that no wait or test has seen the end of the last run.
	Pending bool
	// Started allows a wait or a test.
	Started bool
	// Busy is 1 while a run is left unfinished. Chores read it without the lock.
	Busy uint32
	Engine
}

// PersistentCall is the direct entry for a persistent allreduce: Post, Test, Wait or Run.
//
//go:nosplit
func PersistentCall(t *Thread, h Handle, op Op, _ uintptr) Outcome {
	t.cross()
	p, starts := (*Persistent)(h.find(PersistentKind)), op == Post || op == Run
	if p == nil || !p.ownedBy(t) || p.diverted() || !p.is(h) || starts && p.Pending || !starts && !p.Started {
		return t.leave(Declined)
	}
	if starts {
		p.Pending, p.Started = true, true
		p.Begin(p.Program, collective.Allreduce, collective.Persistent, p.Count, 0)
		p.BeginSegment(p.In, p.Out, p.Count)
	}
	if p.Running {
		if op < Wait && p.Advance() == Finished || op >= Wait && p.spin(t, &p.Ownership) == Finished {
			p.End()
		}
		p.Show()
	}
	switch {
	case op == Post:
	case !p.Running:
		p.Pending, p.Started = false, op == Test
	case op == Run:
		return t.leave(Started)
	case op == Test && !p.Crowded:
		return t.leave(notYet())
	default:
		return t.leave(Declined)
	}
	return t.leave(Done)
}

// Show tells the chores, and the partners in shared memory, whether a run is unfinished. A partner
// that waits wakes this process's helper only then.
//
//go:nosplit
func (p *Persistent) Show() {
	if busy := flag(p.Running); busy != p.Busy {
		offheap.Publish32(&p.Busy, busy)
		for at := p.Program.First; at != p.Program.End; at += stepBytes {
			if link := (*Step)(offheap.At(at)).Link; link != nil {
				offheap.Publish32(&link.Ring.Status().Receiving, busy)
			}
		}
	}
}
