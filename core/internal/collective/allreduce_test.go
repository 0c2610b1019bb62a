package collective

import (
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var algorithms = map[string]func(rank, size int) Schedule{"Whole": Whole, "Sliced": Sliced}

func sizes() []int {
	var all []int
	for size := 1; size <= 130; size++ {
		all = append(all, size)
	}
	return append(all, 511, 585, 4096)
}

func schedules(algorithm func(rank, size int) Schedule, size int) []Schedule {
	all := make([]Schedule, size)
	for rank := range all {
		all[rank] = algorithm(rank, size)
	}
	return all
}

func TestEveryRankGetsOneExpressionInRankOrder(t *testing.T) {
	for _, size := range sizes() {
		trees := map[uint64]bool{}
		for name, algorithm := range algorithms {
			all := schedules(algorithm, size)
			cases := []struct{ count, runs int }{{0, 3}, {1, 2}, {5, 1}, {size + 3, 1}}
			if size > 130 {
				cases = []struct{ count, runs int }{{0, 2}, {1, 1}, {19, 1}}
			}
			for _, c := range cases {
				for _, inPlace := range []bool{false, true} {
					if c.count == 0 && inPlace {
						continue
					}
					s := newSimulation(all, c.count, c.runs, inPlace)
					if err := s.run(); err != nil {
						t.Fatalf("%s, %d ranks, %d elements, in place %v: %v", name, size, c.count, inPlace, err)
					}
					if c.count > 0 {
						trees[s.tree] = true
					}
				}
			}
		}
		if len(trees) != 1 {
			t.Errorf("%d ranks: the bracketing depends on the schedule or the count", size)
		}
	}
}

func TestRanksThatChooseDifferentlyFindOut(t *testing.T) {
	for _, size := range sizes()[1:] {
		choices := [2][]Schedule{schedules(Whole, size), schedules(Sliced, size)}
		dissenters := map[string]func(rank int) bool{
			"the first rank": func(rank int) bool { return rank == 0 },
			"the second":     func(rank int) bool { return rank == 1 },
			"the last":       func(rank int) bool { return rank == size-1 },
			"the upper half": func(rank int) bool { return rank >= size/2 },
		}
		for name, dissents := range dissenters {
			for majority := range choices {
				s := newSimulation(choices[majority], 0, 1, false)
				for rank := range s.ranks {
					if dissents(rank) {
						s.ranks[rank].schedule, s.ranks[rank].signature = choices[1-majority][rank], 1
					}
				}
				if err := s.run(); !errors.Is(err, errForeign) {
					t.Fatalf("%d ranks, %s dissenting from schedule %d: %v", size, name, majority, err)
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
	for _, size := range sizes() {
		partners := make([][]int, size)
		for rank := range size {
			partners[rank] = Partners(rank, size)
		}
		limit := 7*int(math.Ceil(math.Log2(float64(size))/3)) + 1
		for rank, own := range partners {
			contacts := firstContacts(Whole(rank, size))
			if sliced := firstContacts(Sliced(rank, size)); !slices.Equal(contacts, sliced) {
				t.Fatalf("rank %d of %d: Whole meets %v, Sliced %v", rank, size, contacts, sliced)
			}
			if len(contacts) != 2*len(own) || len(own) > limit || slices.Contains(own, rank) {
				t.Fatalf("rank %d of %d has partners %v and meets %v", rank, size, own, contacts)
			}
			for _, c := range contacts {
				if !slices.Contains(own, int(c.peer)) || !slices.Contains(partners[c.peer], rank) {
					t.Fatalf("ranks %d and %d of %d are not each other's partners", rank, c.peer, size)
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
	for _, size := range sizes() {
		for name, spread := range map[string]uintptr{"Whole": 1, "Sliced": uintptr(min(size, 8))} {
			for rank, s := range schedules(algorithms[name], size) {
				if s.Spread != int(spread) {
					t.Fatalf("%s, rank %d of %d: Spread is %d, want %d", name, rank, size, s.Spread, spread)
				}
				for _, step := range s.Steps {
					if !wellFormed(step) {
						t.Fatalf("%s, rank %d of %d: %+v", name, rank, size, step)
					}
					for _, count := range []uintptr{1, 1000, 840 << 10, 1 << 29} {
						if _, n := step.Span.Bounds(count); n > (count+spread-1)/spread {
							t.Fatalf("%s, rank %d of %d: %+v has %d of %d elements", name, rank, size, step, n, count)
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
		if got := Whole(c.rank, c.size).Steps; !slices.Equal(got, c.want) {
			t.Errorf("rank %d of %d: %+v, want %+v", c.rank, c.size, got, c.want)
		}
	}
	for size := 2; size <= 8; size++ {
		for rank := range size {
			steps, want := Whole(rank, size).Steps, 2*(size-1)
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
