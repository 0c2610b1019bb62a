package core

import (
	"fmt"
	"slices"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
)

const (
	// lookAhead is how many steps a stalled collective searches for a partner that has gone.
	lookAhead = 32
	// blamedRanks keeps a notice short. The C ABI reports no more.
	blamedRanks = 256
)

// noticeDepartures looks at the partners that the segment still needs, not only the awaited one.
// Its error says why that one is awaited in vain.
func (e *engine) noticeDepartures(caller Caller) error {
	s := e.state
	steps := s.Remaining()
	for i := range min(len(steps), lookAhead) {
		step := &steps[i]
		if step.Peer == collective.NoPeer || i > 0 && (step.Action == collective.Send || e.puzzled || s.Skips(step)) {
			continue
		}
		how, err := e.absence(caller, step)
		if i == 0 && err != nil {
			return e.comm.wrap(err)
		}
		if how == "" {
			continue
		}
		e.comm.session.endpoint.Node.CatchUp() // its own notice may explain why it left, and then stands
		if e.puzzled {
			e.disagree(s.Sequence, "rank %d called %v, but rank %d had called something else by then", e.comm.rank, s.Signature, step.Peer)
		} else {
			e.spread(e.missed(int(step.Peer), how))
		}
		return nil
	}
	e.callRoll()
	return nil
}

// bereave has every later collective pass through missDeadReceivers.
func (s *session) bereave(c *Comm, _ int, died bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if died && s.comms[c.context] == c {
		c.state.Divert(direct.Bereaved)
	}
}

// missDeadReceivers dooms a collective that has just begun, if it sends to a rank that is known to be
// dead. Else a rank that only sends would succeed for as long as there is room.
func (e *engine) missDeadReceivers() {
	dead := e.comm.deadRanks()
	if len(dead) == 0 {
		return
	}
	for _, step := range e.state.Remaining() {
		if step.Action == collective.Send && e.comm.dead(int(step.Peer)) {
			e.spread(e.bereaved(dead))
			return
		}
	}
}

// missed is the notice of a partner that has gone. If others have died, they are the likelier cause.
func (e *engine) missed(rank int, how string) notice {
	ranks, dead := []int{rank}, e.comm.deadRanks()
	if len(dead) > 0 && !slices.Equal(dead, ranks) {
		return e.bereaved(dead)
	}
	return e.incomplete(ranks, how)
}

func (e *engine) bereaved(dead []int) notice {
	return e.incomplete(dead[:min(len(dead), blamedRanks)], "died")
}

func (e *engine) incomplete(ranks []int, how string) notice {
	return notice{
		Context: e.comm.context, Persistent: e.number, Sequence: e.state.Sequence, Code: fault.PeerFailed, Ranks: ranks,
		Died:  e.comm.dead(ranks[0]),
		Cause: fmt.Sprintf("%v cannot complete, because %s %s", e.state.Signature, nameRanks(ranks), how),
	}
}

// awaitedRanks lists the partner that holds the current step up, and those whose messages of this
// round are missing. Those of a later round may be waiting for this rank.
func (e *engine) awaitedRanks(caller Caller) []int {
	ranks := []int{int(e.awaitedRank)}
	if !e.state.Running {
		return ranks
	}
	steps := e.state.Remaining()
	for len(steps) > 0 && steps[0].Action == collective.Send {
		steps = steps[1:]
	}
	for i := 0; i < len(steps) && steps[i].Action != collective.Send; i++ {
		step := &steps[i]
		if step.Peer == collective.NoPeer || e.state.Skips(step) {
			continue
		}
		link := e.partners[step.Peer]
		if step.Relayed && !link.Lock(caller) {
			continue
		}
		if needsPeer(step, link) {
			ranks = append(ranks, int(step.Peer))
		}
		if step.Relayed {
			link.Unlock(caller)
		}
	}
	return ranks
}

// holdingUp is awaitedRanks without those that are only needed after a send that is stuck. They may
// be stuck at theirs, and would seem to wait for each other.
func (e *engine) holdingUp(caller Caller) []int {
	if e.state.Running && e.state.Current().Action == collective.Send {
		return []int{int(e.awaitedRank)}
	}
	return e.awaitedRanks(caller)
}

// absence says how a step's peer has gone, if that leaves the step waiting.
func (e *engine) absence(caller Caller, step *direct.Step) (how string, stranded error) {
	link := e.partners[step.Peer]
	if step.Relayed {
		if !link.Lock(caller) {
			return "", nil
		}
		defer link.Unlock(caller)
	}
	if link.Gone() && (e.puzzled || needsPeer(step, link)) { // in this order: all that it wrote before is then visible
		return departure(link.Link), nil
	}
	return "", link.Stranded(caller)
}

// needsPeer reports whether a step would wait for ever, once its peer has gone. A send over a wire
// always ends, and the helper may just have written its rest, on which the peer rightly left.
func needsPeer(step *direct.Step, link partner) bool {
	switch {
	case step.Action == collective.Send:
		return !step.Relayed
	case step.Relayed:
		return !link.Relayed.HasParcel()
	}
	return step.Link.Ring.Peek() == nil
}
