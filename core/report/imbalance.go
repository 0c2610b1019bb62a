package report

import (
	"slices"
	"strings"
)

// A rank is slow if it holds up a typical other for this share of the run, and for this many seconds.
// Less is within the noise of a balanced job, or of its start.
const (
	slowShare   = 0.10
	slowSeconds = 0.005
)

// imbalance is what the verdict says. Its figures are the slowest rank's.
type imbalance struct {
	compared int   // ranks with figures
	slow     []int // the slowest first
	delay    float64
	share    float64 // delay over a typical rank's run

	site             *Site
	othersAt, slowAt float64 // a rank's mean time there
}

// load divides a rank's time into waiting and all else.
type load struct {
	rank             int
	working, waiting float64
	delay            float64
}

// findImbalance looks for ranks that both work longer and wait less than the median of the others.
// Either alone would mislead: by a rank that writes the results at the end, or by one that ends early.
func (p *Profile) findImbalance(sites []SiteSummary) imbalance {
	loads := p.loads()
	found := imbalance{compared: len(loads)}
	if len(loads) < 2 {
		return found
	}
	working := sortedBy(loads, func(l load) float64 { return l.working })
	waiting := sortedBy(loads, func(l load) float64 { return l.waiting })
	elapsed := sortedBy(loads, func(l load) float64 { return l.working + l.waiting })
	run := elapsed[(len(elapsed)-1)/2]
	for i, l := range loads {
		extraWork := l.working
		if len(p.Ranks) > 2 { // else the other has nobody else to wait for, whatever it does afterwards
			extraWork -= medianWithout(working, l.working)
		}
		loads[i].delay = min(extraWork, medianWithout(waiting, l.waiting)-l.waiting)
	}
	loads = falling(loads, func(l load) float64 { return l.delay })
	for _, l := range loads {
		if l.delay >= max(slowShare*run, slowSeconds, loads[0].delay/2) {
			found.slow = append(found.slow, l.rank)
		}
	}
	if len(found.slow) > 0 {
		found.delay, found.share = loads[0].delay, share(loads[0].delay, run)
		found.locate(sites, len(p.Ranks))
	}
	return found
}

func (p *Profile) loads() []load {
	var loads []load
	for _, rank := range p.Ranks {
		if rank.State == Missing || rank.Elapsed == 0 {
			continue
		}
		waiting := min(rank.Communicating, rank.Elapsed).Seconds()
		for _, calls := range rank.Calls {
			if isAccess(p.Sites[calls.Site].Call) {
				waiting = max(waiting-calls.Total.Seconds(), 0)
			}
		}
		loads = append(loads, load{rank: rank.Rank, working: rank.Elapsed.Seconds() - waiting, waiting: waiting})
	}
	return loads
}

// isAccess tells a one-sided call that needs nothing of another rank's program, and so is work.
func isAccess(call string) bool {
	family, _, _ := strings.Cut(call, "_")
	return slices.Contains([]string{
		"put", "get", "iput", "iget", "accumulate", "fetch", "set", "add", "swap", "compare", "fence", "quiet",
	}, family)
}

func sortedBy(loads []load, value func(load) float64) []float64 {
	values := make([]float64, len(loads))
	for i, l := range loads {
		values[i] = value(l)
	}
	slices.Sort(values)
	return values
}

// medianWithout is the lower median of the sorted values, less one that equals own.
func medianWithout(sorted []float64, own float64) float64 {
	middle := (len(sorted) - 2) / 2
	if own <= sorted[middle] {
		middle++
	}
	return sorted[middle]
}

// locate finds the site at which the other ranks' time exceeds the slow ones' by most.
func (found *imbalance) locate(sites []SiteSummary, ranks int) {
	slow := make([]bool, ranks)
	for _, rank := range found.slow {
		slow[rank] = true
	}
	for _, site := range sites {
		var othersAt, slowAt float64
		for _, spent := range site.byRank {
			if slow[spent.rank] {
				slowAt += spent.seconds / float64(len(found.slow))
			} else {
				othersAt += spent.seconds / float64(max(found.compared-len(found.slow), 1))
			}
		}
		if !isAccess(site.Call) && othersAt-slowAt > found.othersAt-found.slowAt {
			found.site, found.othersAt, found.slowAt = &site.Site, othersAt, slowAt
		}
	}
}
