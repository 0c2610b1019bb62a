package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"pmr/core/internal/words"
)

// Up to these numbers of ranks, a heat map gives each its own row; tells of each cell on demand; writes in the cells.
const (
	mostRows      = 128
	mostExplained = 32
	mostWritten   = 6
)

// From light to dark, in a notebook's dark theme too, so the map has a ground of its own.
var heatColours = []string{"#f5d565", "#bfd877", "#85c996", "#5bb8b4", "#3898bd", "#2c72b0", "#2a4a96", "#1d2663"}

const heatGround = "#f4f5f7"

// heatMap shows the bytes from each rank to each other, or the most between two groups in a large job.
func (v *view) heatMap() *chart {
	c := newChart("Bytes sent, rank to rank")
	groups := binRanks(len(v.Ranks), mostRows)
	grid, heat := v.heatGrid(groups)
	if heat.most == 0 {
		c.Note = "No bytes were sent."
		return c
	}
	side := plotHeight / float64(groups.count)
	area := func(row, column, columns int) string {
		return box(plotLeft+side*float64(column), plotTop+side*float64(row), side*float64(columns), side)
	}
	c.fill(box(plotLeft, plotTop, plotHeight, plotHeight), heatGround)
	paths := make([]strings.Builder, len(heatColours))
	for row, values := range grid {
		for start, end := 0, 1; start < len(values); start, end = end, end+1 {
			level := heat.level(values[start])
			for end < len(values) && heat.level(values[end]) == level {
				end++
			}
			if level >= 0 {
				paths[level].WriteString(area(row, start, end-start))
			}
		}
	}
	const keyLeft, keyHeight = plotLeft + plotHeight + 8, plotHeight / 8
	for level, colour := range heatColours {
		top := plotTop + plotHeight - keyHeight*float64(level+1)
		c.fill(paths[level].String()+box(keyLeft, top, 8, keyHeight), colour)
		if level%2 == 1 {
			c.write(keyLeft+11, top, "start", words.Bytes(heat.bound(level+1)))
		}
	}
	c.write(keyLeft+11, plotTop+plotHeight, "start", words.Bytes(heat.bound(0)))

	if groups.count <= mostExplained {
		var lines strings.Builder
		for i := 1.0; i < float64(groups.count); i++ {
			lines.WriteString(box(plotLeft+side*i-0.5, plotTop, 1, plotHeight) + box(plotLeft, plotTop+side*i-0.5, plotHeight, 1))
		}
		c.fill(lines.String(), "#ffffff")
		for from, values := range grid {
			for to, bytes := range values {
				if bytes > 0 {
					c.explain(area(from, to, 1), v.cellTip(from, to))
				}
				if bytes > 0 && groups.count <= mostWritten {
					text := c.write(plotLeft+side*(float64(to)+0.5), plotTop+side*(float64(from)+0.5), "middle", words.Bytes(bytes))
					text.Fill = []string{"#111111", "#ffffff"}[heat.level(bytes)/5]
				}
			}
		}
	}
	for rank, at := range groups.ticks {
		c.write(plotLeft+side*at, plotTop+plotHeight+16, "middle", strconv.Itoa(rank))
		c.write(plotLeft-6, plotTop+side*at, "end", strconv.Itoa(rank))
	}
	c.write(plotLeft+plotHeight/2, plotTop+plotHeight+32, "middle", "to rank")
	c.write(10, plotTop+plotHeight/2, "middle", "from rank").Upright = true
	if groups.size > 1 {
		c.Note = fmt.Sprintf("Each cell stands for %d by %[1]d ranks, and shows their busiest pair. ", groups.size)
	}
	if heat.logarithmic() {
		c.Note += "The scale is logarithmic."
	}
	return c
}

func (v *view) heatGrid(groups bins) ([][]uint64, heatScale) {
	grid := slices.Collect(slices.Chunk(make([]uint64, groups.count*groups.count), groups.count))
	for _, rank := range v.profile.Ranks {
		row, byPeer := grid[rank.Rank/groups.size], map[int]uint64{}
		for _, sent := range rank.Sent {
			bytes := byPeer[sent.To]
			add(&bytes, sent.Bytes)
			byPeer[sent.To], row[sent.To/groups.size] = bytes, max(row[sent.To/groups.size], bytes)
		}
	}
	heat := heatScale{least: math.MaxUint64}
	for _, bytes := range slices.Concat(grid...) {
		if bytes > 0 {
			heat = heatScale{min(heat.least, bytes), max(heat.most, bytes)}
		}
	}
	return grid, heat
}

func (v *view) cellTip(from, to int) string {
	tip := fmt.Sprintf("rank %d to rank %d", from, to)
	for _, sent := range v.profile.Ranks[from].Sent {
		if sent.To == to {
			tip += fmt.Sprintf("\n%s in %s by %s", words.Bytes(sent.Bytes), words.Counted(sent.Messages, "message"), name(sent.Provider))
		}
	}
	return tip
}

// heatScale runs from 0, so that near-equal traffic looks equal, unless that would hide the lesser pairs.
type heatScale struct{ least, most uint64 }

func (h heatScale) logarithmic() bool { return h.most/h.least >= 32 }

// level is an index into heatColours, or -1 for no bytes.
func (h heatScale) level(bytes uint64) int {
	if bytes == 0 {
		return -1
	}
	part := float64(bytes) / float64(h.most)
	if h.logarithmic() {
		part = math.Log(float64(bytes)/float64(h.least)) / math.Log(float64(h.most)/float64(h.least))
	}
	return min(int(part*float64(len(heatColours))), len(heatColours)-1)
}

// bound is where a level begins.
func (h heatScale) bound(level int) uint64 {
	part := float64(level) / float64(len(heatColours))
	switch {
	case part == 1:
		return h.most
	case h.logarithmic():
		return uint64(math.Round(float64(h.least) * math.Pow(float64(h.most)/float64(h.least), part)))
	}
	return uint64(math.Round(part * float64(h.most)))
}
