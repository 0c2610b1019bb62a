package relay

import "pmr/core/internal/provider"

// A rank asks for a space's key at its first access, so a space is pinned only if somebody needs it,
// and its owner knows who can reach it. Before it lets go of the space it recalls the keys: an access
// with a dead one would break the connection. All this is said in greetings, on the control plane.

// SpaceName is the same for the parts of a heap or region on all ranks, and never used again.
type SpaceName struct{ Context, ID uint64 }

type keyNote struct {
	Step   keyStep
	Space  SpaceName
	Source provider.Source // when granted
}

type keyStep int

const (
	keyWanted  keyStep = iota // it gets no answer if RDMA cannot reach the space
	keyGranted                // the owner awaits the key's return
	keyRecalled
	keyReturned // all accesses with it have ended
	keyRetired  // it is to come back, but the accesses that are queued may go on
)

// grant is a key that was asked for.
type grant struct {
	name   SpaceName
	source provider.Source
	valid  bool
}

func (w *Wire) sendKeyNote(note keyNote) {
	_ = w.greet(greeting{Stage: aboutKey, Key: &note}) // it is not the first
}

func (w *Wire) grantOf(name SpaceName) *grant {
	q := &w.rdma
	g := q.grants[name]
	if g == nil {
		if q.grants == nil {
			q.grants = map[SpaceName]*grant{}
		}
		g = &grant{name: name}
		q.grants[name] = g
		w.sendKeyNote(keyNote{Step: keyWanted, Space: name})
	}
	return g
}

func (w *Wire) takeKeyNote(note *keyNote) {
	accessor, can := w.stream.(provider.Accessor)
	if note == nil || !can || !w.readable {
		return
	}
	switch g, x := w.rdma.grants[note.Space], w.hub.exposure(note.Space); {
	case note.Step == keyWanted && x != nil:
		x.grant(w, accessor.AccessTraits().Domain)
	case note.Step == keyReturned && x != nil:
		x.takeBack(w)
	case note.Step == keyGranted && g != nil:
		g.source, g.valid = note.Source, true
	case note.Step == keyGranted: // this rank has closed the space meanwhile
		w.sendKeyNote(keyNote{Step: keyReturned, Space: note.Space})
	case note.Step == keyRetired && g != nil:
		w.returnKey(g)
	case note.Step == keyRecalled && g != nil:
		for _, t := range w.rdma.live.Items() {
			if t.grant == g && t.left > 0 {
				t.left, t.failure = 0, ErrWithdrawn
			}
		}
		w.returnKey(g)
	}
}

// returnKey gives a key back once the transfers that are queued have landed.
func (w *Wire) returnKey(g *grant) {
	if g.valid {
		g.valid = false
		w.queueFlush(g)
		w.advanceTransfers()
	}
}
