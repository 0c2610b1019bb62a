package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pmr/core/internal/live"
	"pmr/core/internal/traffic"
)

func waitFor(ranks ...int) live.Wait {
	set := live.RanksOf(ranks...)
	return live.Wait{Text: fmt.Sprint(set, " in a test"), Ranks: set, Lasted: time.Second, Still: time.Second}
}

func anyOf(ranks ...int) live.Wait {
	wait := waitFor(ranks...)
	wait.Any = true
	return wait
}

// jobOf has a rank for each list of waits.
func jobOf(waits ...[]live.Wait) (ranks []live.Rank) {
	for number, own := range waits {
		ranks = append(ranks, live.Rank{Number: number, State: live.Answered, Report: live.Report{Waits: own}})
	}
	return ranks
}

type waits = []live.Wait

func TestVerdicts(t *testing.T) {
	moving := waitFor(0)
	moving.Still = time.Millisecond
	const deadlock = "Deadlock: rank 0 waits for rank 1, which waits for rank 0."
	for name, c := range map[string]struct {
		ranks []live.Rank
		want  string
	}{
		"a chain":              {jobOf(waits{waitFor(1)}, waits{waitFor(2)}, nil), "All waits lead to rank 2, which is outside pmr."},
		"behind a cycle":       {jobOf(waits{waitFor(1)}, waits{waitFor(0)}, waits{waitFor(1)}), deadlock + " Rank 2 is held up by that."},
		"a cycle and a cause":  {jobOf(waits{waitFor(1, 2)}, waits{waitFor(0)}, nil), deadlock + " Waits lead to rank 2, which is outside pmr."},
		"any could release it": {jobOf(waits{anyOf(1, 2)}, waits{waitFor(0)}, nil), "All waits lead to rank 2, which is outside pmr."},
		"none could":           {jobOf(waits{anyOf(1, 2)}, waits{waitFor(0)}, waits{waitFor(0)}), deadlock + " Rank 2 is held up by that."},
		"a second thread":      {jobOf(waits{waitFor(1), waitFor(2)}, waits{waitFor(0)}, nil), "All waits lead to rank 2, which is outside pmr."},
		"a long transfer":      {jobOf(waits{waitFor(1)}, waits{moving}), "All waits lead to rank 1, which is busy with other transfers."},
		"short waits":          {jobOf(nil, waits{moving}), "No rank is stuck: the waits are short, or their data is moving."},
		"beyond the job":       {jobOf(waits{anyOf(1, 9)}, waits{waitFor(0)}), "The waits form no cycle, and lead to no rank that is known."},
	} {
		if got := strings.Join(verdict(nil, c.ranks), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWaitsThatMayHaveFollowedEachOtherAreNoDeadlock(t *testing.T) {
	for skew, want := range map[time.Duration]string{900 * time.Millisecond: "Deadlock", 2 * time.Second: "No rank is stuck"} {
		ranks := jobOf(waits{waitFor(1)}, waits{waitFor(0)})
		discountSkew(ranks, skew)
		if got := verdict(nil, ranks)[0]; !strings.HasPrefix(got, want) {
			t.Errorf("answers within %v: %s", skew, got)
		}
	}
}

func TestPollingRankIsStuckOnlyIfItSendsNothing(t *testing.T) {
	look := func(messages uint64) []live.Rank {
		ranks := jobOf(waits{{Ranks: live.RanksOf(1), Polls: true}}, waits{waitFor(0)})
		ranks[0].Report.Traffic = map[string]traffic.Totals{"shm": {Messages: messages}}
		ranks[1].Report.Threads = map[live.Activity]int{live.Outside: 1}
		return ranks
	}
	const hedge = "It is a deadlock unless rank 0 stops testing, or another thread of rank 1 steps in."
	if got := verdict(look(1), look(1))[0]; !strings.HasSuffix(got, hedge) {
		t.Error(got)
	}
	if got := verdict(look(1), look(2))[0]; !strings.HasPrefix(got, "All waits lead to rank 0") {
		t.Error(got)
	}
}

func TestLargeRingTakesAFewLines(t *testing.T) {
	const size = 10000
	ring := make([]waits, size)
	for number := range ring {
		ring[number] = waits{waitFor((number + 1) % size)}
	}
	text := explain(nil, jobOf(ring...), false)
	for _, want := range []string{"ranks 3-9999\n  wait as rank 0 does", "through 10000 ranks to rank 9999, which waits for rank 0."} {
		if !strings.Contains(text, want) || strings.Count(text, "\n") > 10 {
			t.Errorf("want %q in a few lines, got:\n%.2000s", want, text)
		}
	}
	if lines := strings.Count(explain(nil, jobOf(ring[:100]...), true), "\n"); lines < 200 {
		t.Errorf("all of 100 ranks take %d lines", lines)
	}
}
