package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// rankList is a flag's choice of ranks: all, or runs as compact writes them. A repeated flag adds to it.
type rankList struct {
	all  bool
	runs []rankRun
}

type rankRun struct{ first, last, step int }

var rankRunPattern = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$`)

func (l *rankList) String() string { return "" }
func (l *rankList) Type() string   { return "ranks" }

func (l *rankList) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); strings.EqualFold(item, "all") {
			l.all = true
			continue
		}
		parts := rankRunPattern.FindStringSubmatch(item)
		if parts == nil {
			return fmt.Errorf("%.40q is no rank; expected ranks such as 0 or 1,4-7, or all", item)
		}
		number := func(digits string, otherwise int) int {
			if value, err := strconv.Atoi(digits); err == nil {
				return value
			}
			return otherwise
		}
		first := number(parts[1], 0)
		run := rankRun{first, number(parts[2], first), number(parts[3], 1)}
		if run.last < run.first {
			return fmt.Errorf("the range %s runs backwards", item)
		}
		l.runs = append(l.runs, run)
	}
	return nil
}

// within returns the chosen ranks of a job of that size, in order.
func (l *rankList) within(size int) (ranks []int, err error) {
	chosen := make([]bool, size)
	for _, run := range l.runs {
		if run.last >= size {
			return nil, fmt.Errorf("there is no rank %d; the job's ranks go from 0 to %d", run.last, size-1)
		}
		for rank := run.first; rank <= run.last; rank += run.step {
			chosen[rank] = true
		}
	}
	for rank := range size {
		if l.all || chosen[rank] {
			ranks = append(ranks, rank)
		}
	}
	return ranks, nil
}
