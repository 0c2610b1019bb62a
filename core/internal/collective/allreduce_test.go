package collective

import (
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var algorithms = map[string]func(Placement, int) Schedule{"Whole": Placement.Whole, "Sliced": Placement.Sliced}

func schedules(algorithm func(Placement, int) Schedule, p Placement) []Schedule {
	all := make([]Schedule, p.size)
	for rank := range all {
		all[rank] = algorithm(p, rank)
	}
	return all
}

func TestEveryRankGetsOneExpressionInOrder(t *testing.T) {
	for where, p := range placements() {
		trees := map[uint64]bool{}
		for name, algorithm := range algorithms {
			all := schedules(algorithm, p)
			cases := []struct{ count, runs int }{{0, 3}, {1, 2}, {5, 1}, {p.size + 3, 1}}
			if p.size > 130 {
				cases = []struct{ count, runs int }{{0, 2}, {1, 1}, {19, 1}}
			}
			for _, c := range cases {
				for _, inPlace := range []bool{false, true} {
					if c.count == 0 && inPlace {
						continue
					}
					s := newSimulation(p, all, c.count, c.runs, inPlace)
					if err := s.run(); err != nil {
						t.Fatalf("%s, %s, %d elements, in place %v: %v", name, where, c.count, inPlace, err)
					}
					if c.count > 0 {
						trees[s.tree] = true
					}
				}
			}
		}
		if len(trees) != 1 {
			t.Errorf("%s: the bracketing depends on the schedule or the count", where)
		}
	}
}

func TestRanksThatChooseDifferentlyFindOut(t *testing.T) {
	for where, p := range placements() {
		if p.size == 1 {
			continue
		}
		choices := [2][]Schedule{schedules(Placement.Whole, p), schedules(Placement.Sliced, p)}
		dissenters := map[string]func(rank int) bool{
			"the first rank": func(rank int) bool { return rank == 0 },
			"the second":     func(rank int) bool { return rank == 1 },
			"the last":       func(rank int) bool { return rank == p.size-1 },
			"the upper half": func(rank int) bool { return rank >= p.size/2 },
		}
		if len(p.hosts) > 1 {
			dissenters["the second host"] = func(rank int) bool { return slices.Contains(p.hosts[1], rank) }
		}
		for name, dissents := range dissenters {
			for majority := range choices {
				s := newSimulation(p, choices[majority], 0, 1, false)
				for rank := range s.ranks {
					if dissents(rank) {
						s.ranks[rank].schedule, s.ranks[rank].signature = choices[1-majority][rank], 1
					}
				}
				if err := s.run(); !errors.Is(err, errForeign) {
					t.Fatalf("%s, %s dissenting from schedule %d: %v", where, name, majority, err)
				}
			}
		}
	}
}

type contact struct {
	sends bool
	peer  int32
}

// firstContacts lists the first send to, and the first receive from, each peer.
func firstContacts(s Schedule) (contacts []contact) {
	for _, step := range s.Steps {
		if c := (contact{step.Action == Send, step.Peer}); c.peer != NoPeer && !slices.Contains(contacts, c) {
			contacts = append(contacts, c)
		}
	}
	return contacts
}

func TestBothSchedulesMeetTheirPartnersInOneOrder(t *testing.T) {
	for where, p := range placements() {
		partners := make([][]int, p.size)
		for rank := range partners {
			partners[rank] = p.Partners(rank)
		}
		hosts, hostOf := hostsOf(p), hostByRank(p)
		for rank, own := range partners {
			limit := 7*int(math.Ceil(math.Log2(float64(len(hosts[hostOf[rank]])))/3)) + 1
			if len(hosts) > 1 {
				limit += int(math.Log2(float64(len(hosts)))) + 4
			}
			contacts := firstContacts(p.Whole(rank))
			if sliced := firstContacts(p.Sliced(rank)); !slices.Equal(contacts, sliced) {
				t.Fatalf("rank %d of %s: Whole meets %v, Sliced %v", rank, where, contacts, sliced)
			}
			if len(contacts) != 2*len(own) || len(own) > limit || slices.Contains(own, rank) {
				t.Fatalf("rank %d of %s has partners %v and meets %v", rank, where, own, contacts)
			}
			for _, c := range contacts {
				if !slices.Contains(own, int(c.peer)) || !slices.Contains(partners[c.peer], rank) {
					t.Fatalf("ranks %d and %d of %s are not each other's partners", rank, c.peer, where)
				}
			}
		}
	}
}

func wellFormed(s Step) bool {
	writes := s.To == Output || s.To == Scratch
	receives := s.Left == Message || s.Right == Message
	switch s.Action {
	case Send:
		return !receives && s.Peer != NoPeer
	case Copy:
		return writes && s.Right != Message && receives == (s.Peer != NoPeer)
	}
	return writes && s.Left != s.Right && receives == (s.Peer != NoPeer)
}

func TestStepsAreWellFormedAndWithinTheSpread(t *testing.T) {
	for where, p := range placements() {
		hostOf := hostByRank(p)
		for name, algorithm := range algorithms {
			all := schedules(algorithm, p)
			for rank, s := range all {
				if s.Spread != all[0].Spread || s.FarSpread != all[0].FarSpread {
					t.Fatalf("%s, %s: ranks 0 and %d differ in their spreads", name, where, rank)
				}
				for _, step := range s.Steps {
					spread := uintptr(s.Spread)
					switch {
					case step.Peer == NoPeer:
						spread = 1
					case hostOf[step.Peer] != hostOf[rank]:
						spread = uintptr(s.FarSpread)
					}
					if !wellFormed(step) || spread == 0 {
						t.Fatalf("%s, rank %d of %s: %+v, with a spread of %d", name, rank, where, step, spread)
					}
					for _, count := range []uintptr{1, 1000, 840 << 10, 1 << 29} {
						if _, n := step.Span.Bounds(count); n > (count+spread-1)/spread {
							t.Fatalf("%s, rank %d of %s: %+v has %d of %d elements", name, rank, where, step, n, count)
						}
					}
				}
			}
		}
	}
}

func TestSmallSchedulesHaveNoSpareSteps(t *testing.T) {
	for _, c := range []struct {
		rank, size int
		want       []Step
	}{
		{0, 1, []Step{{Action: Copy, To: Output, Left: Input, Peer: NoPeer, Span: Entire}}},
		{0, 2, []Step{{Action: Send, Left: Input, Peer: 1, Span: Entire}, {Combine, Output, Input, Message, 1, Entire}}},
		{1, 2, []Step{{Action: Send, Left: Input, Peer: 0, Span: Entire}, {Combine, Output, Message, Input, 0, Entire}}},
	} {
		if got := Flat(c.size).Whole(c.rank).Steps; !slices.Equal(got, c.want) {
			t.Errorf("rank %d of %d: %+v, want %+v", c.rank, c.size, got, c.want)
		}
	}
	for size := 2; size <= 8; size++ {
		for rank := range size {
			steps, want := Flat(size).Whole(rank).Steps, 2*(size-1)
			if rank >= 2 {
				want++ // two messages cannot be the operands of one step
			}
			if len(steps) != want || int(steps[0].Peer) != (rank+1)%size {
				t.Errorf("rank %d of %d: %+v", rank, size, steps)
			}
		}
	}
}

func TestSlicesTileAVectorOfAnyLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := uintptr(rapid.Int32Min(0).Draw(t, "count"))
		parts := rapid.IntRange(1, radix).Draw(t, "parts")
		limit := (count + uintptr(parts) - 1) / uintptr(parts)
		if count > 1<<29 {
			limit++
		}
		var end uintptr
		for i := range parts {
			first, n := Entire.slice(i, parts).Bounds(count)
			if first != end || n > limit {
				t.Fatalf("slice %d has %d elements from %d, after %d", i, n, first, end)
			}
			end += n
		}
		if end != count {
			t.Fatalf("the slices end at %d", end)
		}
	})
}
