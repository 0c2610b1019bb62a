package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"pmr/core/internal/live"
	"pmr/core/internal/traffic"
	"pmr/core/internal/words"
)

// A terminal's controls. Each line is overwritten in place, so that nothing flickers.
const (
	clearScreen = "\x1b[H\x1b[2J"
	cursorHome  = "\x1b[H"
	clearLine   = "\x1b[K"
	clearRest   = "\x1b[J"
)

// Top shows a table for each interval, count times or for 0 until the job ends. A terminal gets each in place of the last.
func (j *Job) Top(out *os.File, interval time.Duration, count int) error {
	// The timing must outlast the longest gap between two questions.
	question := live.Question{TimeFor: interval + 2*j.Timeout + launcherTime}
	before, err := j.ask(question)
	if err != nil {
		return err
	}
	for shown := 0; count == 0 || shown < count; shown++ {
		time.Sleep(interval) // after a late answer, a ticker would leave the next table only a moment
		ranks, err := j.ask(question)
		if errors.Is(err, errEnded) {
			_, err = fmt.Fprintf(out, "job %s has ended\n", j.ID)
			return err
		} else if err != nil {
			return err
		}
		if _, err := io.WriteString(out, frame(j.title(ranks), measure(before, ranks), screenOf(out, count), shown == 0)); err != nil {
			return err
		}
		before = ranks
	}
	return nil
}

// screenOf returns nil for output that is to be plain text.
func screenOf(out *os.File, count int) *unix.Winsize {
	size, err := unix.IoctlGetWinsize(int(out.Fd()), unix.TIOCGWINSZ)
	if err != nil || count == 1 || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &unix.Winsize{Row: cmp.Or(size.Row, 24), Col: cmp.Or(size.Col, 80)}
}

// rates is what a rank has done in an interval.
type rates struct {
	*live.Rank
	known     bool // it has answered at both ends
	waiting   float64
	seconds   float64
	added     traffic.Totals
	providers []string
}

func measure(before, ranks []live.Rank) (rows []rates) {
	for number := range ranks {
		r := rates{Rank: &ranks[number]}
		if r.State == live.Unseen {
			continue
		}
		if number < len(before) && before[number].State == live.Answered && r.State == live.Answered && before[number].PID == r.PID {
			r.since(&before[number].Report)
		}
		rows = append(rows, r)
	}
	return rows
}

func (r *rates) since(then *live.Report) {
	now := &r.Report
	r.seconds = (now.Uptime - then.Uptime).Seconds()
	if r.known = r.seconds > 0 && now.Ticks > then.Ticks; !r.known {
		return
	}
	for thread, waited := range now.Waited {
		if thread < len(then.Waited) {
			waited -= then.Waited[thread]
		}
		r.waiting = max(r.waiting, min(float64(int64(waited))/float64(now.Ticks-then.Ticks), 1))
	}
	for _, provider := range slices.Sorted(maps.Keys(now.Traffic)) {
		if added := now.Traffic[provider].Minus(then.Traffic[provider]); added != (traffic.Totals{}) {
			r.added, r.providers = r.added.Plus(added), append(r.providers, words.Plain(provider))
		}
	}
}

var headings = []string{"RANK", "PID", "WAITING", "MESSAGES/S", "SENT/S", "FETCHED/S", "PAUSES/S", "VIA", "HOST", "STATE"}

// The columns before this one hold numbers.
const firstText = 7

func (r *rates) cells() []string {
	cells := []string{fmt.Sprint(r.Number), "-", "-", "-", "-", "-", "-", "-", r.Host, cmp.Or(states[r.State].column, "running")}
	if r.PID != 0 {
		cells[1] = fmt.Sprint(r.PID)
	}
	if r.known {
		perSecond := func(count uint64) uint64 { return uint64(float64(count)/r.seconds + 0.5) }
		events := func(count uint64) string {
			if rate := float64(count) / r.seconds; count > 0 && rate < 10 {
				return fmt.Sprintf("%.1f", rate)
			}
			return words.Count(perSecond(count))
		}
		copy(cells[2:], []string{
			words.Percent(r.waiting), events(r.added.Messages), words.Bytes(perSecond(r.added.Bytes)), words.Bytes(perSecond(r.added.Fetched)),
			events(r.added.Suffered), cmp.Or(strings.Join(r.providers, ","), "-"),
		})
	}
	return cells
}

// frame is plain text if there is no screen.
func frame(title string, rows []rates, screen *unix.Winsize, first bool) string {
	if screen == nil {
		text := title + "\n" + strings.Join(table(rows), "\n") + "\n"
		if !first {
			text = "\n" + text
		}
		return text
	}
	lines := []string{title}
	if room := max(int(screen.Row)-3, 2); len(rows) > room { // the cursor needs a line too
		lines = append(append(lines, table(leastWaiting(rows, room-1))...),
			fmt.Sprintf("and %d more that wait longer; --count 1 prints all", len(rows)-room+1))
	} else {
		lines = append(lines, table(rows)...)
	}
	text := cursorHome
	if first {
		text = clearScreen
	}
	for _, line := range lines {
		runes := []rune(line)
		text += clearLine + string(runes[:min(len(runes), int(screen.Col))]) + "\n"
	}
	return text + clearRest
}

// leastWaiting chooses those that the others are likely to wait for.
func leastWaiting(rows []rates, count int) []rates {
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b rates) int { return cmp.Compare(a.waiting, b.waiting) })[:count]
	slices.SortFunc(rows, func(a, b rates) int { return cmp.Compare(a.Number, b.Number) })
	return rows
}

func table(rows []rates) (lines []string) {
	cells, widths := [][]string{headings}, make([]int, len(headings))
	for _, r := range rows {
		cells = append(cells, r.cells())
	}
	for _, row := range cells {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range cells {
		padded := make([]string, len(row))
		for column, cell := range row {
			if padded[column] = fmt.Sprintf("%*s", widths[column], cell); column >= firstText {
				padded[column] = fmt.Sprintf("%-*s", widths[column], cell)
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(padded, "  "), " "))
	}
	return lines
}
