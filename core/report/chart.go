package report

import (
	"fmt"
	"math"
	"strconv"
)

// chart is a drawing for page.html to write as SVG. One without shapes has only its note to show.
type chart struct {
	Title, Note   string
	Width, Height int
	Shapes        []shape
	Labels        []label
}

type shape struct {
	Path, Fill string
	Tip        string // shown under the pointer
}

type label struct {
	X, Y         string
	Anchor, Fill string
	Text         string
	Upright      bool // reads from bottom to top
}

// Both charts have one size, so that they stand side by side or above each other.
const (
	chartWidth, chartHeight = 520, 460
	plotLeft, plotTop       = 60.0, 36.0
	plotHeight              = 384.0

	ink      = "currentColor"
	gridGrey = "#88888844"
)

func newChart(title string) *chart {
	return &chart{Title: title, Width: chartWidth, Height: chartHeight}
}

func coordinate(value float64) string {
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}

func box(x, y, width, height float64) string {
	return fmt.Sprintf("M%s %sh%sv%sH%[1]sz", coordinate(x), coordinate(y), coordinate(width), coordinate(height))
}

func (c *chart) fill(path, colour string) {
	c.Shapes = append(c.Shapes, shape{Path: path, Fill: colour})
}

func (c *chart) explain(path, tip string) {
	c.Shapes = append(c.Shapes, shape{path, "transparent", tip})
}

// write centres a text on y, and returns its label to adjust.
func (c *chart) write(x, y float64, anchor, text string) *label {
	c.Labels = append(c.Labels, label{X: coordinate(x), Y: coordinate(y), Anchor: anchor, Fill: ink, Text: text})
	return &c.Labels[len(c.Labels)-1]
}

// bins divides the ranks into at most a given number of equal groups of neighbours.
type bins struct{ ranks, size, count int }

func binRanks(ranks, most int) bins {
	size := (ranks + most - 1) / most
	return bins{ranks, size, (ranks + size - 1) / size}
}

// ticks lists the ranks to label on an axis, with where each lies in units of a bin.
func (b bins) ticks(yield func(rank int, at float64) bool) {
	step, most := 1, 16
	if b.ranks > 100 { // the numbers are wider
		most = 8
	}
	for b.ranks > step*most {
		step *= 2
	}
	for rank := 0; rank < b.ranks && yield(rank, (float64(rank)+0.5)/float64(b.size)); {
		rank += step
	}
}
