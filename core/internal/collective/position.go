package collective

import "slices"

// radix is the most ranks that exchange with each other in one round.
const radix = 8

// group is the ranks of one round of exchange, in ascending order.
type group struct {
	ranks []int
	self  int // our index in ranks
}

// position is a rank's place in the recursive exchange.
//
// The exchange runs over a core of r*radix^k ranks, the most that fit. That is over half
// of them, so each of the rest can be folded into the rank just below it: 1 into 0, 3 into
// 2, and so on. The first round groups neighbours in the core, the second neighbouring
// groups, and so on; a partial result therefore always covers consecutive ranks.
type position struct {
	twin   int     // the other rank of a folded pair, or NoPeer
	folded bool    // outside the core: twin acts for this rank
	rounds []group // none if folded
	spread int     // the size of every group in the first round
}

func locate(rank, size int) position {
	unit := 1
	for unit*radix <= size {
		unit *= radix
	}
	pairs := size % unit
	core := size - pairs

	p := position{twin: NoPeer, spread: min(core, radix)}
	index := rank - pairs // in the core
	if rank < 2*pairs {
		p.twin, p.folded, index = rank^1, rank%2 == 1, rank/2
	}
	if p.folded {
		return p
	}
	for stride := 1; stride < core; stride *= radix {
		members := min(core/stride, radix)
		g := group{ranks: make([]int, members), self: index / stride % members}
		for i := range g.ranks {
			member := index + (i-g.self)*stride
			g.ranks[i] = member + min(member, pairs)
		}
		p.rounds = append(p.rounds, g)
	}
	return p
}

// Partners returns, in ascending order, the ranks that Whole and Sliced exchange messages
// with. The relation is symmetric, and there are at most 7 for each factor of 8 in size,
// plus one.
func Partners(rank, size int) []int {
	p := locate(rank, size)
	var partners []int
	if p.twin != NoPeer {
		partners = append(partners, p.twin)
	}
	for _, g := range p.rounds {
		partners = append(partners, g.ranks[:g.self]...)
		partners = append(partners, g.ranks[g.self+1:]...)
	}
	slices.Sort(partners)
	return partners
}
