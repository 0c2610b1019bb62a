package bench

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"pmr/core/internal/words"
)

// Each size's time is cut into about this many blocks; into fewer if an iteration is longer than one.
const (
	mostBlocks  = 21
	leastBlocks = 5
)

// Plan refuses what this job cannot run, and returns the report without its results.
func (j *Job) Plan(o Options) (*Report, error) {
	periodic := o.Periodic
	if len(periodic) == 1 {
		periodic = slices.Repeat(periodic, len(o.Grid))
	}
	grid, err := j.makeGrid(o.Grid, periodic)
	if err != nil {
		return nil, fmt.Errorf("--grid %s: %w", &o.Grid, err)
	}
	report := newReport(o, j.cards)
	names := o.Tests
	if len(names) == 0 {
		names = Tests
	}
	for _, name := range names {
		test, err := planTest(name, j.Ranks(), grid, periodic)
		if err != nil && len(o.Tests) == 0 {
			report.Warnings = append(report.Warnings, "left out: "+err.Error())
			continue
		}
		if err != nil {
			return nil, err
		}
		test.sizes = o.Sizes
		if name == Allreduce {
			test.sizes = inDoubles(o.Sizes)
		}
		most := slices.Max(test.sizes)
		bytesOfRank := 2 * float64(most) * float64(test.Messages*o.Threads)
		if err := checkMemory(j.cards, name+" of "+sizeName(most), bytesOfRank); err != nil {
			return nil, err
		}
		report.Tests = append(report.Tests, test)
	}
	return report, nil
}

func planTest(name string, ranks int, grid Grid, periodic Periodic) (*Test, error) {
	test := &Test{Name: name, Messages: 1}
	switch name {
	case PingPong:
		if ranks == 1 {
			return nil, errors.New("pingpong needs 2 ranks or more")
		}
		test.Description = fmt.Sprintf("half a round trip between ranks r and r+%d, %[1]d pairs at once", ranks/2)
		if ranks/2 == 1 {
			test.Description = "half a round trip between ranks 0 and 1"
		}
	case Allreduce:
		test.Description = "a sum of doubles over " + words.Counted(ranks, "rank")
	case Exchange:
		test.Grid, test.Periodic, test.Messages = grid, periodic, 0
		own := 0
		for axis, extent := range grid {
			test.Messages += max(min(extent-1, 2), 2*number(periodic[axis]))
			own += 2 * number(extent == 1 && periodic[axis])
		}
		if test.Messages == 0 {
			return nil, errors.New("exchange needs 2 ranks or more, or a periodic axis")
		}
		test.Description = fmt.Sprintf("grid %s, periodic %s; a rank sends up to %s", &grid, &periodic, words.Counted(test.Messages, "message"))
		if own > 0 {
			test.Description += fmt.Sprintf(", %d of them to itself", own)
		}
	}
	return test, nil
}

// inDoubles rounds sizes up to whole elements.
func inDoubles(sizes Sizes) Sizes {
	rounded := make(Sizes, len(sizes))
	for i, bytes := range sizes {
		rounded[i] = (bytes + 7) &^ 7
	}
	return slices.Compact(rounded)
}

// Measure runs the report's tests, and writes it to out: a table line by line, or JSON at the end.
func (j *Job) Measure(report *Report, o Options, out io.Writer) error {
	table := out
	if o.JSON {
		table = io.Discard
	}
	if _, err := io.WriteString(table, report.heading()); err != nil {
		return err
	}
	for _, test := range report.Tests {
		var err error
		if test.Providers, err = j.open(test.Name, o.Threads, slices.Max(test.sizes)); err != nil {
			return err
		}
		if _, err := io.WriteString(table, test.heading()); err != nil {
			return err
		}
		for _, bytes := range test.sizes {
			result, err := j.measureSize(test, bytes, o)
			if err != nil {
				return err
			}
			test.Results = append(test.Results, result)
			if _, err := io.WriteString(table, result.line()); err != nil {
				return err
			}
		}
	}
	if o.JSON {
		return report.writeJSON(out)
	}
	return nil
}

func (j *Job) measureSize(test *Test, bytes int64, o Options) (Result, error) {
	// This also makes the links, and gives the buffers pages of their own, near their threads.
	if _, err := j.time(bytes, 1, 1, true); err != nil {
		return Result{}, err
	}
	iterations, blockSeconds, err := j.calibrate(bytes, o)
	if err != nil {
		return Result{}, err
	}
	blocks := int(min(max(math.Round(o.Time.Seconds()/blockSeconds), leastBlocks), mostBlocks))
	seconds, err := j.time(bytes, iterations, blocks, o.Verify)
	if err != nil {
		return Result{}, err
	}
	return summarize(test, bytes, o.Threads, iterations, seconds), nil
}

// calibrate finds how many iterations fill a block, and how long they take.
func (j *Job) calibrate(bytes int64, o Options) (iterations int64, seconds float64, err error) {
	wanted := o.Time.Seconds() / mostBlocks
	for iterations = 1; ; iterations *= 4 {
		// The better of two, or one preempted block would make all that follow too short.
		trials, err := j.time(bytes, iterations, 2, o.Verify)
		if err != nil {
			return 0, 0, err
		}
		if seconds = slices.Min(trials); seconds > wanted/8 {
			each := seconds / float64(iterations)
			filling := math.Ceil(wanted / each)
			return int64(filling), filling * each, nil
		}
	}
}

func summarize(test *Test, bytes int64, threads int, iterations int64, seconds []float64) Result {
	transfers := float64(iterations)
	if test.Name == PingPong {
		transfers *= 2
	}
	slices.Sort(seconds)
	count := len(seconds)
	median := (seconds[(count-1)/2] + seconds[count/2]) / 2 / transfers
	return Result{
		Bytes: bytes, Iterations: iterations, Blocks: count,
		Median: median, Min: seconds[0] / transfers, Max: seconds[count-1] / transfers,
		Rate: float64(bytes) * float64(test.Messages*threads) / median,
	}
}
