package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"pmr/core/internal/words"
)

const (
	mostBars = 128

	computingColour     = "#4c78a8"
	communicatingColour = "#f2b35c"
	slowColour          = "#d6403a"
	unfinishedColour    = "#888888"
)

// timeChart has a bar for each rank, or for each group of them in a large job.
func (v *view) timeChart() *chart {
	c := newChart("Time per rank")
	if v.Elapsed == 0 {
		c.Note = "No time was recorded."
		return c
	}
	const plotWidth, bottom = chartWidth - plotLeft - 12, plotTop + plotHeight
	c.timeAxis(v.Elapsed, plotWidth)
	scale := plotHeight / v.Elapsed
	groups := binRanks(len(v.Ranks), mostBars)
	pitch := plotWidth / float64(groups.count)
	width := min(pitch*0.8, 72)
	if pitch < 6 { // gaps this narrow would only shimmer
		width = pitch
	}
	slow := make([]bool, len(v.Ranks))
	for _, rank := range v.SlowRanks {
		slow[rank] = true
	}
	paths := map[string]string{}
	var tips []shape
	for bin, ranks := range slices.Collect(slices.Chunk(v.Ranks, groups.size)) {
		r := slices.MaxFunc(ranks, func(a, b RankSummary) int {
			return cmp.Or(compareBools(slow[a.Rank], slow[b.Rank]), cmp.Compare(a.Computing, b.Computing))
		})
		x, colour := plotLeft+pitch*float64(bin)+(pitch-width)/2, computingColour
		if slow[r.Rank] {
			colour = slowColour
		}
		paths[colour] += box(x, bottom, width, -r.Computing*scale)
		paths[communicatingColour] += box(x, bottom-r.Computing*scale, width, -r.Communicating*scale)
		if !every(ranks, func(r RankSummary) bool { return r.State == Finished }) {
			paths[unfinishedColour] += box(x, bottom+2, width, 4)
		}
		tips = append(tips, shape{Path: box(x, plotTop, width, plotHeight+6), Tip: v.barTip(r)})
	}
	x := plotLeft
	for _, key := range [][2]string{
		{computingColour, "computing"}, {slowColour, "slow rank"}, {communicatingColour, "communicating"}, {unfinishedColour, "did not finish"},
	} {
		if colour, meaning := key[0], key[1]; paths[colour] != "" {
			c.fill(paths[colour]+box(x, 7, 10, 10), colour)
			c.write(x+15, 12, "start", meaning)
			x += 28 + 7.2*float64(len(meaning))
		}
	}
	for _, tip := range tips {
		c.explain(tip.Path, tip.Tip)
	}
	for rank, at := range groups.ticks {
		c.write(plotLeft+pitch*at, bottom+16, "middle", strconv.Itoa(rank))
	}
	c.write(plotLeft+plotWidth/2, bottom+32, "middle", "rank")
	if groups.size > 1 {
		c.Note = fmt.Sprintf("Each bar stands for %d ranks, and shows the one that computes longest.", groups.size)
	}
	return c
}

// timeAxis draws lines at round times.
func (c *chart) timeAxis(longest, plotWidth float64) {
	unit, unitName := 1.0, "s"
	for _, smaller := range []string{"ms", "µs", "ns"} {
		if longest < unit {
			unit, unitName = unit/1000, smaller
		}
	}
	decade := math.Pow(10, math.Floor(math.Log10(longest/unit))-1)
	step := decade
	for _, factor := range []float64{2, 5, 10, 20} {
		if longest/unit > 8*step {
			step = factor * decade
		}
	}
	var lines strings.Builder
	for n := 0.0; n*step*unit <= longest; n++ {
		y := plotTop + plotHeight*(1-n*step*unit/longest)
		lines.WriteString(box(plotLeft-4, y-0.5, plotWidth+4, 1))
		c.write(plotLeft-8, y, "end", coordinate(n*step)+" "+unitName)
	}
	c.fill(lines.String(), gridGrey)
}

func (v *view) barTip(r RankSummary) string {
	tip := fmt.Sprint("rank ", r.Rank)
	if r.Host != "" {
		tip += " on " + name(r.Host)
	}
	if r.State != Missing {
		tip += fmt.Sprintf("\n%s computing\n%s communicating (%s)", words.Time(r.Computing), words.Time(r.Communicating), words.Percent(r.Share))
	}
	if r.State != Finished {
		tip += "\n" + v.fate(&v.profile.Ranks[r.Rank], []int{r.Rank})
	}
	return tip
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
