package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"pmr/core/internal/words"
)

// DefaultTop is the usual number of rows in a table.
const DefaultTop = 10

// view words a profile, alike for the terminal and the page. All that it returns has passed words.Plain.
type view struct {
	profile *Profile
	*Summary
	paths shortPaths
	top   int // rows in a table; 0 is all
}

func (p *Profile) view(top int) *view {
	return &view{p, p.Summarize(), shortenPaths(p.Sites), max(top, 0)}
}

// Verdict says which rank the others wait for and where, or that there is none.
func (p *Profile) Verdict() string { return p.view(0).verdict() }

func (v *view) title() string {
	if len(v.profile.Command) == 0 {
		return "pmr profile"
	}
	return words.Shorten(words.Plain(shellquote.Join(v.profile.Command...)), 120)
}

func (v *view) overview() string {
	hosts := map[string]bool{}
	for _, rank := range v.Ranks {
		hosts[rank.Host] = true
	}
	delete(hosts, "")
	text := words.Counted(len(v.Ranks), "rank")
	if len(hosts) > 0 {
		text += " on " + words.Counted(len(hosts), "host")
	}
	text += fmt.Sprintf(", %s profiled, %s of it communicating", words.Time(v.Elapsed), words.Percent(v.Share))
	if started := v.profile.Started; !started.IsZero() {
		text += "; started " + started.UTC().Format(time.DateTime) + " UTC"
	}
	return text
}

func (v *view) verdict() string {
	found := v.imbalance
	switch {
	case found.compared == 0:
		return "Nothing was recorded: no rank reached init with profiling on."
	case len(v.Ranks) == 1:
		return "The job has one rank, so nobody waits for another."
	case found.compared == 1:
		return "Only one of the ranks has figures, so they cannot be compared."
	case len(found.slow) == 0:
		return "No rank stands out as one that the others wait for."
	}
	slow, subject, against := slices.Sorted(slices.Values(found.slow)), "It", "against its"
	text := "The others wait for " + words.Ranks(slow)
	host := v.Ranks[slow[0]].Host
	onHost := func(rank RankSummary) bool { return rank.Host == host }
	if host != "" && every(slow, func(rank int) bool { return onHost(v.Ranks[rank]) }) && !every(v.Ranks, onHost) {
		text += " on host " + name(host)
	}
	if len(slow) > 1 {
		subject, against = fmt.Sprintf("The slowest, rank %d,", found.slow[0]), "and the slow ones"
	}
	if found.site != nil {
		text += fmt.Sprintf(", mostly in %s at %s", name(found.site.Call), v.paths.place(*found.site))
	}
	text += fmt.Sprintf(". %s holds them up for %s, %.0f%% of the run.", subject, words.Time(found.delay), 100*found.share)
	if found.site != nil {
		text += fmt.Sprintf(" In that call they spend %s each, %s %s.", words.Time(found.othersAt), against, words.Time(found.slowAt))
	}
	return text
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// warnings tell what the profile lacks, and why.
func (v *view) warnings() []string {
	var lines []string
	if failure := v.profile.Failure; failure != "" {
		lines = append(lines, "The job failed: "+words.Shorten(words.Plain(strings.ReplaceAll(failure, "\n", "; ")), 400))
	}
	var fates groups[string, []int]
	var unlisted uint64
	for i := range v.profile.Ranks {
		rank := &v.profile.Ranks[i]
		if rank.State != Finished {
			alike := fates.get(v.fate(rank, []int{0}))
			*alike = append(*alike, rank.Rank)
		}
		add(&unlisted, rank.Unlisted)
	}
	shown := first(fates.list, v.top)
	for _, ranks := range shown {
		lines = append(lines, v.fate(&v.profile.Ranks[ranks[0]], ranks))
	}
	if rest := slices.Concat(fates.list[len(shown):]...); len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("%s more did not finish.", words.Counted(len(rest), "rank")))
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("The profiler's tables were full, so the call sites leave out %s.", words.Counted(unlisted, "call")))
	}
	return lines
}

// fate says what became of some ranks that did not finish, and are all like this one.
func (v *view) fate(like *Rank, ranks []int) string {
	ending, figures := cmp.Or(words.Shorten(words.Plain(like.Ending), 120), "was cut short"), "Its figures reach up to then."
	if like.State == Missing {
		ending, figures = cmp.Or(words.Shorten(words.Plain(like.Ending), 120), "was not heard of"), "It has no figures."
	}
	if len(like.Unfinished) > 0 {
		site := v.profile.Sites[like.Unfinished[0].Site]
		ending += fmt.Sprintf(", in %s at %s", name(site.Call), v.paths.place(site))
	}
	if len(ranks) > 1 {
		return fmt.Sprintf("Each of %s %s. %s", words.Ranks(ranks), ending, figures)
	}
	return fmt.Sprintf("Rank %d %s. %s", ranks[0], ending, figures)
}

// first returns the first count items, or all for 0.
func first[T any](items []T, count int) []T {
	if count == 0 {
		return items
	}
	return items[:min(count, len(items))]
}
