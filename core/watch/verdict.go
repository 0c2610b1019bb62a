package watch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pmr/core/internal/live"
	"pmr/core/internal/words"
)

const (
	shownCycles = 3
	// shownSteps of a cycle are spelled out.
	shownSteps = 8
)

// waitGraph is who waits for whom.
type waitGraph struct {
	ranks []live.Rank
	stuck []bool // all its waits stand still
	// doomed is the stuck ranks that no other can release.
	doomed []bool
}

// verdict says where the waits lead.
func verdict(earlier, ranks []live.Rank) []string {
	g := waitGraph{ranks: ranks, stuck: make([]bool, len(ranks))}
	for number := range ranks {
		g.stuck[number] = isStuck(earlier, &ranks[number])
	}
	g.findDoomed()
	lines := slices.Concat(g.deadlocks(), g.causes())
	switch {
	case len(lines) > 0:
		return lines
	case slices.Contains(g.stuck, true):
		return []string{"The waits form no cycle, and lead to no rank that is known."}
	case slices.ContainsFunc(ranks, func(rank live.Rank) bool { return len(rank.Report.Waits) > 0 }):
		return []string{"No rank is stuck: the waits are short, or their data is moving."}
	}
	return []string{"No rank is seen to wait."}
}

// isStuck takes a rank that polls for stuck if it has sent nothing, and tests for the same, since the earlier look.
func isStuck(earlier []live.Rank, rank *live.Rank) bool {
	now := &rank.Report
	for _, wait := range now.Waits {
		if !wait.Polls && wait.Still < stillTime {
			return false
		}
	}
	if !polls(rank) {
		return len(now.Waits) > 0
	}
	if rank.Number >= len(earlier) {
		return false
	}
	then := &earlier[rank.Number].Report
	return maps.Equal(now.Traffic, then.Traffic) && slices.EqualFunc(now.Waits, then.Waits, func(a, b live.Wait) bool { return a.Text == b.Text })
}

func polls(rank *live.Rank) bool {
	return slices.ContainsFunc(rank.Report.Waits, func(wait live.Wait) bool { return wait.Polls })
}

// awaited yields the ranks that a wait names, which are all in the job unless its size is not known.
func (g *waitGraph) awaited(wait *live.Wait) func(func(int) bool) {
	return func(yield func(int) bool) {
		for number := range wait.Ranks.All {
			if number >= len(g.ranks) || !yield(number) {
				return
			}
		}
	}
}

// blocker returns a doomed rank by which a wait can never end, if there is one.
func (g *waitGraph) blocker(wait *live.Wait) (blocker int, blocked bool) {
	if last := len(wait.Ranks) - 1; wait.Any && last >= 0 && wait.Ranks[last].Last >= len(g.ranks) {
		return 0, false
	}
	for number := range g.awaited(wait) {
		switch {
		case g.doomed[number] && !wait.Any:
			return number, true
		case g.doomed[number] && !blocked:
			blocker, blocked = number, true
		case !g.doomed[number] && wait.Any && g.ranks[number].State != live.Ended:
			return 0, false
		}
	}
	return blocker, blocked
}

// findDoomed releases each rank that has a wait which could end, until none is left that has.
func (g *waitGraph) findDoomed() {
	g.doomed = slices.Clone(g.stuck)
	order := make([]int, len(g.ranks))
	for number := range order {
		order[number] = number
	}
	for changed := true; changed; slices.Reverse(order) { // a chain of either direction takes one pass
		changed = false
		for _, number := range order {
			waits := g.ranks[number].Report.Waits
			for i := 0; i < len(waits) && g.doomed[number]; i++ {
				if _, blocked := g.blocker(&waits[i]); !blocked {
					g.doomed[number], changed = false, true
				}
			}
		}
	}
}

// cycles follows each doomed rank's first wait, which leads to another.
func (g *waitGraph) cycles() (cycles [][]int) {
	visited := make([]bool, len(g.ranks))
	for number := range g.ranks {
		var path []int
		for g.doomed[number] && !visited[number] {
			visited[number], path = true, append(path, number)
			number, _ = g.blocker(&g.ranks[number].Report.Waits[0])
		}
		if start := slices.Index(path, number); start >= 0 {
			cycle := path[start:]
			lowest := slices.Index(cycle, slices.Min(cycle))
			cycles = append(cycles, slices.Concat(cycle[lowest:], cycle[:lowest]))
		}
	}
	return cycles
}

func (g *waitGraph) deadlocks() (lines []string) {
	cycles, behind := g.cycles(), slices.Clone(g.doomed)
	var further []int
	for i, cycle := range cycles {
		for _, number := range cycle {
			behind[number] = false
		}
		if i < shownCycles {
			lines = append(lines, g.describeCycle(cycle))
		} else {
			further = append(further, cycle...)
		}
	}
	if slices.Sort(further); len(further) > 0 {
		lines = append(lines, fmt.Sprintf("There %s among %s.", is(words.Counted(len(cycles)-shownCycles, "more cycle")).of(len(cycles)-shownCycles), words.Ranks(further)))
	}
	if others := numbersOf(behind); len(others) > 0 {
		lines = append(lines, fmt.Sprintf("%s %s.", capital(words.Ranks(others)), is("held up by that").of(len(others))))
	}
	return lines
}

func (g *waitGraph) describeCycle(cycle []int) string {
	first := cycle[0]
	text := fmt.Sprintf("rank %d waits for itself", first)
	if len(cycle) > 1 {
		var steps []string
		for _, number := range cycle[1:min(len(cycle), shownSteps)] {
			steps = append(steps, fmt.Sprint("rank ", number))
		}
		joint := ", which waits for "
		if text = fmt.Sprintf("rank %d waits for %s", first, strings.Join(steps, joint)); len(cycle) > shownSteps {
			text += fmt.Sprintf(", and so on through %d ranks to rank %d", len(cycle), cycle[len(cycle)-1])
		}
		text += fmt.Sprint(joint, "rank ", first)
	}
	var hopes []string
	if testing := g.among(cycle, polls); len(testing) > 0 {
		hopes = append(hopes, words.Ranks(testing)+predicate{" stops", " stop"}.of(len(testing))+" testing")
	}
	if threaded := g.among(cycle, func(rank *live.Rank) bool { return len(rank.Report.Threads) > 0 }); len(threaded) > 0 {
		hopes = append(hopes, "another thread of "+words.Ranks(threaded)+" steps in")
	}
	if len(hopes) > 0 {
		return fmt.Sprintf("Cycle: %s. It is a deadlock unless %s.", text, strings.Join(hopes, ", or "))
	}
	return fmt.Sprintf("Deadlock: %s.", text)
}

func (g *waitGraph) among(numbers []int, chosen func(*live.Rank) bool) []int {
	return slices.DeleteFunc(slices.Sorted(slices.Values(numbers)), func(number int) bool { return !chosen(&g.ranks[number]) })
}

// causes names the ranks that are waited for, and are not stuck themselves.
func (g *waitGraph) causes() (lines []string) {
	awaited := make([]bool, len(g.ranks))
	for _, number := range numbersOf(g.stuck) {
		waits := g.ranks[number].Report.Waits
		for i := range waits {
			for other := range g.awaited(&waits[i]) {
				awaited[other] = !g.stuck[other]
			}
		}
	}
	causes := numbersOf(awaited)
	var kinds []predicate
	byKind := map[predicate][]int{}
	for _, number := range causes {
		kind := doing(&g.ranks[number])
		if len(g.ranks[number].Report.Waits) > 0 {
			kind = is("busy with other transfers")
		}
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], number)
	}
	lead := "Waits lead to"
	if len(kinds) == 1 && !slices.Contains(g.doomed, true) {
		lead = "All waits lead to"
	}
	for _, kind := range kinds {
		lines = append(lines, fmt.Sprintf("%s %s, which %s.", lead, words.Ranks(byKind[kind]), kind.of(len(byKind[kind]))))
	}
	return lines
}

func numbersOf(members []bool) (numbers []int) {
	for number, member := range members {
		if member {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
