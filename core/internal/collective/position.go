package collective

import "slices"

// radix is the most ranks that exchange with each other in one round.
const radix = 8

// group is the ranks of one round of exchange, in the order of their operands.
type group struct {
	ranks []int
	self  int // our index in ranks
}

// position is a participant's place in the recursive exchange.
//
// The exchange runs over a core of as many participants as its rounds multiply to. That is over
// half of them, so each of the rest can be folded into the one just before it: 1 into 0, 3 into
// 2, and so on. The first round groups neighbours in the core, the second neighbouring
// groups, and so on; a partial result therefore always covers consecutive participants.
type position struct {
	twin   int     // the other rank of a folded pair, or NoPeer
	folded bool    // outside the core: twin acts for this rank
	rounds []group // none if folded
}

// nearRounds returns the group size of each round among the ranks of one host.
func nearRounds(size int) []int {
	var rounds []int
	for ; size > 1; size /= radix {
		rounds = append(rounds, min(size, radix))
	}
	return rounds
}

// farRounds returns the group size of each round among hosts: recursive doubling. A last three,
// five or seven meet at once, which takes one latency where folding them would take three or four.
func farRounds(size int) []int {
	var rounds []int
	for ; size >= radix || size%2 == 0; size /= 2 {
		rounds = append(rounds, 2)
	}
	if size > 1 {
		rounds = append(rounds, size)
	}
	return rounds
}

// locate places one of size participants, whose ranks rankOf gives.
func locate(self, size int, rounds []int, rankOf func(participant int) int) position {
	core := 1
	for _, members := range rounds {
		core *= members
	}
	pairs := size - core

	p := position{twin: NoPeer}
	index := self - pairs // in the core
	if self < 2*pairs {
		p.twin, p.folded, index = rankOf(self^1), self%2 == 1, self/2
	}
	if p.folded {
		return p
	}
	stride := 1
	for _, members := range rounds {
		g := group{ranks: make([]int, members), self: index / stride % members}
		for i := range g.ranks {
			member := index + (i-g.self)*stride
			g.ranks[i] = rankOf(member + min(member, pairs))
		}
		p.rounds = append(p.rounds, g)
		stride *= members
	}
	return p
}

func (p position) partners() []int {
	var partners []int
	if p.twin != NoPeer {
		partners = append(partners, p.twin)
	}
	for _, g := range p.rounds {
		partners = slices.Concat(partners, g.ranks[:g.self], g.ranks[g.self+1:])
	}
	return partners
}

// branch is a rank's place in the tree that leads to the first rank of its host.
type branch struct {
	parent   int   // NoPeer for the leader
	children []int // ascending; a child's subtree covers the host's ranks up to the next child
}

func branchOf(self int, ranks []int) branch {
	b := branch{parent: NoPeer}
	for stride := 1; stride < len(ranks); stride *= radix {
		if offset := self % (stride * radix); offset != 0 {
			b.parent = ranks[self-offset]
			break
		}
		for child := self + stride; child < min(self+stride*radix, len(ranks)); child += stride {
			b.children = append(b.children, ranks[child])
		}
	}
	return b
}
