package collective

// Whole returns the allreduce for short vectors, in which every message is the whole
// vector. No rank finishes before all have started, so with no elements it is a barrier.
//
// Operands are combined in rank order, by an expression that depends only on size: it is
// the same on every rank, for every element, and in Sliced. Both schedules also meet their
// partners in the same order, so if ranks choose differently, one of them receives a
// message of the other schedule instead of waiting for ever.
func Whole(rank, size int) Schedule {
	return allreduce(locate(rank, size), 1, func(b *builder, rounds []group) {
		for _, g := range rounds {
			b.sendToOthers(g, func(int) Span { return Entire })
			b.combineInOrder(g, Entire)
		}
	})
}

// Sliced returns the allreduce for long vectors: a reduce-scatter and then an allgather,
// so that each element is combined on one rank only. It gives the same result as Whole.
func Sliced(rank, size int) Schedule {
	p := locate(rank, size)
	return allreduce(p, p.spread, func(b *builder, rounds []group) {
		b.scatterAndGather(rounds, Entire)
	})
}

// allreduce puts the steps of a folded pair around the core's exchange.
func allreduce(p position, spread int, exchange func(*builder, []group)) Schedule {
	b := builder{partial: Input}
	withTwin := func(step Step) {
		step.Peer = int32(p.twin)
		for i := range spread {
			step.Span = Entire.slice(i, spread)
			b.add(step)
		}
	}
	switch {
	case p.folded:
		withTwin(Step{Action: Send, Left: Input})
		withTwin(Step{Action: Copy, To: Output, Left: Message})
	case p.twin != NoPeer:
		withTwin(Step{Action: Combine, To: Output, Left: Input, Right: Message})
		b.partial = Output
		exchange(&b, p.rounds)
		withTwin(Step{Action: Send, Left: Output})
	case len(p.rounds) > 0:
		exchange(&b, p.rounds)
	default:
		b.add(Step{Action: Copy, To: Output, Left: Input, Peer: NoPeer, Span: Entire})
	}
	return Schedule{Steps: b.steps, Spread: spread}
}

type builder struct {
	steps   []Step
	partial Buffer // holds what this rank has reduced so far
}

func (b *builder) add(step Step) { b.steps = append(b.steps, step) }

// sendToOthers starts with the next rank, so that no rank is everybody's last.
func (b *builder) sendToOthers(g group, spanFor func(member int) Span) {
	for distance := 1; distance < len(g.ranks); distance++ {
		member := (g.self + distance) % len(g.ranks)
		b.add(Step{Action: Send, Left: b.partial, Peer: int32(g.ranks[member]), Span: spanFor(member)})
	}
}

// combineInOrder reduces the members' partial results from left to right into Output.
// Output may hold our own operand, so what comes before that one gathers in Scratch.
func (b *builder) combineInOrder(g group, span Span) {
	peer := func(member int) int32 { return int32(g.ranks[member]) }
	left := b.partial
	switch {
	case g.self == 1:
		b.add(Step{Combine, Output, Message, b.partial, peer(0), span})
		left = Output
	case g.self > 1:
		b.add(Step{Action: Copy, To: Scratch, Left: Message, Peer: peer(0), Span: span})
		for member := 1; member < g.self; member++ {
			b.add(Step{Combine, Scratch, Scratch, Message, peer(member), span})
		}
		b.add(Step{Combine, Output, Scratch, b.partial, NoPeer, span})
		left = Output
	}
	for member := g.self + 1; member < len(g.ranks); member++ {
		b.add(Step{Combine, Output, left, Message, peer(member), span})
		left = Output
	}
	b.partial = Output
}

// scatterAndGather gives each member of the first group a slice of span to finish with the
// later groups, and then collects the finished slices.
func (b *builder) scatterAndGather(rounds []group, span Span) {
	if len(rounds) == 0 {
		return
	}
	g := rounds[0]
	members := len(g.ranks)
	sliceOf := func(member int) Span { return span.slice(member, members) }
	own := sliceOf(g.self)

	b.sendToOthers(g, sliceOf)
	b.combineInOrder(g, own)
	b.scatterAndGather(rounds[1:], own)
	b.sendToOthers(g, func(int) Span { return own })
	// The previous rank sent to us first.
	for distance := 1; distance < members; distance++ {
		member := (g.self + members - distance) % members
		b.add(Step{Action: Copy, To: Output, Left: Message, Peer: int32(g.ranks[member]), Span: sliceOf(member)})
	}
}
