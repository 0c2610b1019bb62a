// Package bench is `pmr bench`. It plans and reports; the C program in worker/ is the rank, and runs
// the timed loops.
package bench

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The tests.
const (
	PingPong  = "pingpong"
	Allreduce = "allreduce"
	Exchange  = "exchange"
)

// Tests lists them in their usual order.
var Tests = []string{PingPong, Allreduce, Exchange}

const (
	maxAxes    = 6 // PMR_MAX_AXES
	maxThreads = 256
	maxBytes   = 1 << 50
	maxTime    = time.Hour
)

// Options says what to measure, and how.
type Options struct {
	Tests    []string // all that the job can run, if empty
	Sizes    Sizes
	Grid     Grid
	Periodic Periodic
	Threads  int
	Time     time.Duration // for each size of each test
	Verify   bool
	JSON     bool
}

// Check refuses what is wrong for any job, and writes the tests' names in their one spelling.
func (o *Options) Check() error {
	var tests []string
	for _, typed := range fields(strings.Join(o.Tests, " "), ",") {
		name := strings.ReplaceAll(strings.ToLower(typed), "-", "")
		if !slices.Contains(Tests, name) {
			return fmt.Errorf("there is no test %q; %s", typed, adviceFor(name))
		}
		if !slices.Contains(tests, name) {
			tests = append(tests, name)
		}
	}
	o.Tests = tests
	switch {
	case len(o.Periodic) != 1 && len(o.Periodic) != len(o.Grid):
		return fmt.Errorf("--periodic has %d values, and --grid %s has %d; give one value, or one for each axis",
			len(o.Periodic), &o.Grid, len(o.Grid))
	case o.Threads > maxThreads:
		return fmt.Errorf("--threads is %d, and the limit is %d", o.Threads, maxThreads)
	case o.Time <= 0 || o.Time > maxTime:
		return errors.New("--time must be more than 0 and at most 1h, such as 100ms")
	}
	return nil
}

// adviceFor guesses what a word that names no test was meant for.
func adviceFor(word string) string {
	if new(Sizes).Set(word) == nil {
		return "give several values with commas, as in --sizes 8,4K or --grid 2,2, and the ranks as -n N"
	}
	if new(Periodic).Set(word) == nil {
		return "--verify and --json take no value, and --periodic takes several with commas"
	}
	return "choose from " + strings.Join(Tests, ", ")
}

// fields splits at spaces and at the given characters.
func fields(text, separators string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators+" \t", r) })
}

// Sizes is a flag's list of bytes, ascending.
type Sizes []int64

func (s *Sizes) Type() string { return "sizes" }

func (s *Sizes) String() string { return join(*s, ",", sizeName) }

var (
	rangeSign   = regexp.MustCompile(`:|-|\.\.`)
	sizePattern = regexp.MustCompile(`^((?:0|[1-9][0-9]*)(?:\.[0-9]+)?)\s*(?:([kmgt])i?)?(?:b|bytes?)?$`)
	thousands   = regexp.MustCompile(`[0-9],0[0-9]{2}\b`)
)

// Set adds sizes and ranges with commas between them. A range doubles, and includes both ends.
func (s *Sizes) Set(text string) error {
	if thousands.MatchString(text) {
		return errors.New("a comma separates two sizes, so write 1024 or 1K for 1,024")
	}
	for item := range strings.SplitSeq(text, ",") {
		ends := rangeSign.Split(item, 2)
		first, firstErr := parseSize(ends[0])
		last, lastErr := parseSize(ends[len(ends)-1])
		switch {
		case firstErr != nil:
			return firstErr
		case lastErr != nil:
			return lastErr
		case first > last:
			return fmt.Errorf("the range %s runs backwards; write the smaller size first", item)
		}
		for size := first; size < last; size = max(2*size, 1) {
			*s = append(*s, size)
		}
		*s = append(*s, last)
	}
	slices.Sort(*s)
	*s = slices.Compact(*s)
	return nil
}

func parseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	found := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if found == nil {
		return 0, errors.New("expected bytes such as 8, 4K or 1MiB, a range such as 8:1M, or several with commas")
	}
	bytes, _ := strconv.ParseFloat(found[1], 64) // infinite if out of range
	if found[2] != "" {
		bytes = math.Ldexp(bytes, 10*(1+strings.Index("kmgt", found[2])))
	}
	switch {
	case bytes > maxBytes:
		return 0, fmt.Errorf("%s is more than any host's memory", text)
	case bytes != math.Trunc(bytes):
		return 0, fmt.Errorf("%s is not a whole number of bytes", text)
	}
	return int64(bytes), nil
}

// sizeName writes a size exactly, in the largest unit that divides it.
func sizeName(bytes int64) string {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return fmt.Sprint(bytes, unit)
}

// Grid is a flag's ranks along each axis. The library chooses those of 0.
type Grid []int

func (g *Grid) Type() string   { return "grid" }
func (g *Grid) String() string { return join(*g, "x", strconv.Itoa) }

// Set takes extents such as 4x2x0 or 4,2,0.
func (g *Grid) Set(text string) error {
	*g = nil
	for extent := range strings.SplitSeq(strings.NewReplacer("x", ",", "X", ",", "×", ",").Replace(text), ",") {
		ranks, err := strconv.ParseUint(strings.TrimSpace(extent), 10, 31)
		if err != nil {
			return errors.New("expected the ranks along each axis, such as 4x2, or 0x0x0 to have them chosen")
		}
		*g = append(*g, int(ranks))
	}
	if len(*g) > maxAxes {
		return fmt.Errorf("a grid has at most %d axes", maxAxes)
	}
	return nil
}

// Periodic is a flag's answer for each axis, or one for all.
type Periodic []bool

func (p *Periodic) Type() string { return "answers" }

func (p *Periodic) String() string {
	return join(*p, ",", func(periodic bool) string { return map[bool]string{true: "yes", false: "no"}[periodic] })
}

// Set takes answers such as yes,no or 1x0.
func (p *Periodic) Set(text string) error {
	*p = nil
	for answer := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(text), "x", ","), ",") {
		switch strings.TrimSpace(answer) {
		case "yes", "y", "true", "1", "all":
			*p = append(*p, true)
		case "no", "n", "false", "0", "none":
			*p = append(*p, false)
		default:
			return errors.New("expected yes or no, or one for each axis, such as yes,no,yes")
		}
	}
	return nil
}

func join[T any](values []T, separator string, name func(T) string) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = name(value)
	}
	return strings.Join(names, separator)
}
