package watch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pmr/core/internal/live"
	"pmr/core/internal/words"
)

const (
	// stillTime is how long a wait must have stood to count as stuck.
	stillTime = 300 * time.Millisecond
	// shownAlike is how many groups are shown of those that differ only in the ranks that they name.
	shownAlike = 4
)

// Stacks says what each rank waits for, and where those waits lead. Unless all is set, it abridges.
func (j *Job) Stacks(all bool) (string, error) {
	ranks, err := j.look()
	var earlier []live.Rank
	if err == nil && slices.ContainsFunc(ranks, hasYoungWait) {
		time.Sleep(stillTime)
		earlier = ranks
		ranks, err = j.look()
	}
	if err != nil {
		return "", err
	}
	return j.title(ranks) + "\n\n" + explain(earlier, ranks, all), nil
}

func (j *Job) look() ([]live.Rank, error) {
	began := time.Now()
	ranks, err := j.ask(live.Question{Waits: true})
	discountSkew(ranks, time.Since(began))
	return ranks, err
}

// discountSkew leaves standing only the waits that stood when the look began. Ranks answer at different
// times, and two waits that followed each other would else seem a cycle.
func discountSkew(ranks []live.Rank, skew time.Duration) {
	for _, rank := range ranks {
		for i := range rank.Report.Waits {
			if wait := &rank.Report.Waits[i]; wait.Still < skew {
				wait.Still = 0
			}
		}
	}
}

func hasYoungWait(rank live.Rank) bool {
	return slices.ContainsFunc(rank.Report.Waits, func(wait live.Wait) bool { return wait.Still < stillTime })
}

// explain takes a look at the ranks, and one of stillTime before or nil.
func explain(earlier, ranks []live.Rank, all bool) string {
	completeWaits(earlier)
	completeWaits(ranks)
	var out strings.Builder
	groups := groupRanks(ranks)
	if !all {
		groups = abridge(groups)
	}
	for _, g := range groups {
		out.WriteString(g.text())
	}
	return out.String() + "\n" + strings.Join(verdict(earlier, ranks), "\n") + "\n"
}

// completeWaits adds what no rank can know by itself: who holds a lock, and who has not come to init.
func completeWaits(ranks []live.Rank) {
	holders := map[string]int{}
	var absent, unheard []int
	for _, rank := range ranks {
		for _, lock := range rank.Report.Locks {
			holders[lock] = rank.Number
		}
		if !slices.ContainsFunc(rank.Report.Waits, func(wait live.Wait) bool { return wait.Joins }) {
			absent = append(absent, rank.Number)
		}
		if rank.State == live.Stopped || rank.State == live.Silent || rank.State == live.Unseen {
			unheard = append(unheard, rank.Number)
		}
	}
	absentSet, unheardSet := live.RanksOf(absent...), live.RanksOf(unheard...)
	absentText, unheardText := words.Ranks(absent), words.Ranks(unheard)
	for _, rank := range ranks {
		for i := range rank.Report.Waits {
			wait := &rank.Report.Waits[i]
			switch holder, held := holders[wait.Lock]; {
			case held:
				wait.Text, wait.Ranks = fmt.Sprintf("%s, which rank %d holds", wait.Text, holder), live.RanksOf(holder)
			case wait.Lock != "" && len(unheard) > 0:
				wait.Text, wait.Ranks, wait.Any = fmt.Sprintf("%s, which %s may hold", wait.Text, unheardText), unheardSet, true
			case wait.Joins && len(absent) > 0:
				wait.Text, wait.Ranks = absentText+" in init", absentSet
			}
		}
		slices.SortFunc(rank.Report.Waits, func(a, b live.Wait) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Comm, b.Comm)) })
	}
}

// group is the ranks of which the same can be said.
type group struct {
	ranks  []*live.Rank
	lines  []predicate
	lasted []time.Duration // by line, the shortest wait; or 0
}

func groupRanks(ranks []live.Rank) (groups []*group) {
	byText := map[string]*group{}
	for i := range ranks {
		lines, lasted := describe(&ranks[i])
		key := fmt.Sprint(lines)
		if byText[key] == nil {
			byText[key] = &group{lines: lines, lasted: lasted}
			groups = append(groups, byText[key])
		}
		g := byText[key]
		g.ranks = append(g.ranks, &ranks[i])
		for line := range lasted {
			g.lasted[line] = min(g.lasted[line], lasted[line])
		}
	}
	return groups
}

func describe(rank *live.Rank) (lines []predicate, lasted []time.Duration) {
	report := &rank.Report
	for _, wait := range report.Waits {
		verb, what := predicate{"waits", "wait"}, " for "+words.Plain(wait.Text)
		if wait.Polls {
			verb = predicate{"keeps testing", "keep testing"}
		}
		if report.Finalizing {
			what = " in finalize" + what
		}
		if wait.Comm != "" {
			what += ", in " + words.Plain(wait.Comm)
		}
		lines, lasted = append(lines, predicate{verb.one + what, verb.many + what}), append(lasted, wait.Lasted)
	}
	if len(lines) == 0 {
		return []predicate{doing(rank)}, []time.Duration{0}
	}
	for activity := live.Inside; activity >= live.Outside; activity-- {
		if count := report.Threads[activity]; count > 0 {
			lines, lasted = append(lines, has(words.Counted(count, "other thread")+" that "+activities[activity].of(count))), append(lasted, 0)
		}
	}
	return lines, lasted
}

// particulars are what differs between ranks that make the same call with their own neighbours.
var particulars = regexp.MustCompile(`(communicator|grid) [0-9a-f]{4}|ranks? \d[\d, -]*(and [\d,-]+( more)?)?`)

// abridge sums up the later groups of each kind.
func abridge(groups []*group) (shown []*group) {
	kinds, total := make([]string, len(groups)), map[string]int{}
	for i, g := range groups {
		kinds[i] = particulars.ReplaceAllString(fmt.Sprint(g.lines), "")
		total[kinds[i]]++
	}
	seen, summaries := map[string]int{}, map[string]*group{}
	for i, g := range groups {
		kind := kinds[i]
		if seen[kind]++; total[kind] <= shownAlike || seen[kind] < shownAlike {
			shown = append(shown, g)
			if summaries[kind] == nil {
				like := fmt.Sprintf(" as rank %d does, for other ranks; --all shows each", g.ranks[0].Number)
				summaries[kind] = &group{lines: []predicate{{"waits" + like, "wait" + like}}, lasted: []time.Duration{0}}
			}
			continue
		}
		summary := summaries[kind]
		if summary.ranks == nil {
			shown = append(shown, summary)
		}
		summary.ranks = append(summary.ranks, g.ranks...)
	}
	return shown
}

func (g *group) text() string {
	var numbers []int
	for _, rank := range g.ranks {
		numbers = append(numbers, rank.Number)
	}
	slices.Sort(numbers)
	text := words.Ranks(numbers)
	if only := g.ranks[0]; len(g.ranks) == 1 && only.PID != 0 && only.State != live.Ended {
		text += fmt.Sprintf(" (process %d on %s)", only.PID, only.Host)
	} else if len(g.ranks) == 1 && only.Host != "" {
		text += fmt.Sprintf(" (on %s)", only.Host)
	}
	for i, line := range g.lines {
		if text += "\n  " + line.of(len(g.ranks)); g.lasted[i] > 0 {
			text += " [" + words.Time(g.lasted[i].Seconds()) + "]"
		}
	}
	return text + "\n"
}
