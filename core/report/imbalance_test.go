package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// spent is a rank's seconds outside pmr, and in its one call site.
type spent struct{ computing, communicating float64 }

func seconds(s float64) time.Duration { return time.Duration(s * 1e9) }

func job(ranks ...spent) *Profile {
	p := &Profile{Sites: []Site{{Call: "barrier", File: "a.py", Line: 1}}}
	for number, r := range ranks {
		inside := seconds(r.communicating)
		p.Ranks = append(p.Ranks, Rank{Rank: number, State: Finished, Elapsed: seconds(r.computing) + inside, Communicating: inside,
			Calls: []Calls{{Count: 1, Total: inside, Min: inside, Max: inside}}})
	}
	return p
}

func TestWhoIsSlow(t *testing.T) {
	for _, test := range []struct {
		name  string
		ranks []spent
		slow  []int
	}{
		{"alone", []spent{{9, 1}}, nil},
		{"balanced", []spent{{9, 1}, {9.4, 0.6}, {8.8, 1.2}, {9, 1}}, nil},
		{"balanced, and mostly communicating", []spent{{0.1, 9.9}, {0.3, 9.7}}, nil},
		{"too short to tell", []spent{{0.003, 0}, {0, 0.003}}, nil},
		{"one of two", []spent{{5, 5}, {10, 0}}, []int{1}},
		{"one of three", []spent{{10, 0}, {5, 5}, {5, 5}}, []int{0}},
		{"half, the slowest first", []spent{{5, 5}, {9, 1}, {5, 5}, {10, 0}}, []int{3, 1}},
		{"one far behind another", []spent{{1, 9}, {3, 7}, {1, 9}, {10, 0}, {1, 9}}, []int{3}},
		{"a manager that only waits", []spent{{0, 10}, {9, 1}, {9, 1}, {9, 1}}, nil},
		{"one writes the results at the end", []spent{{29, 1}, {9, 1}, {9, 1}}, nil},
		{"so does one of two", []spent{{29, 1}, {9, 1}}, nil},
		{"and it has waited for the other", []spent{{15, 5}, {10, 0}}, []int{1}},
		{"one ends early", []spent{{5, 5}, {5, 5}, {2, 0}}, nil},
	} {
		p := job(test.ranks...)
		s := p.Summarize()
		if named := strings.Contains(p.Verdict(), "The others wait for"); !slices.Equal(s.SlowRanks, test.slow) ||
			named != (test.slow != nil) || named != (s.WaitingSite != nil) {
			t.Errorf("%s: got %v: %s", test.name, s.SlowRanks, p.Verdict())
		}
	}
}

func TestOneSidedCopyingIsWork(t *testing.T) {
	p := job(spent{1, 9}, spent{1, 9})
	p.Sites, p.Ranks[0].Calls[0].Site = append(p.Sites, Site{Call: "put_array"}), 1
	if s := p.Summarize(); !slices.Equal(s.SlowRanks, []int{0}) || s.WaitingSite.Call != "barrier" {
		t.Error(p.Verdict())
	}
}

func TestRankThatNeverCameIsNamedAfterAKill(t *testing.T) {
	p := job(spent{1, 9}, spent{10, 0}, spent{1, 9}, spent{})
	for _, r := range []*Rank{&p.Ranks[0], &p.Ranks[2]} {
		r.State, r.Ending, r.Calls, r.Unfinished = CutShort, "was killed", nil, []Unfinished{{0, r.Communicating}}
	}
	p.Ranks[3].State = Missing
	text := p.Text(0)
	if !strings.Contains(text, "wait for rank 1, mostly in barrier at a.py:1") ||
		!strings.Contains(text, "Each of ranks 0 and 2 was killed, in barrier at a.py:1.") {
		t.Error(text)
	}
}

// The site with most time is not the answer if the slow rank spends as long there.
func TestSlowedRankAndItsLineAreFoundInNoise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := rapid.IntRange(2, 40).Draw(t, "ranks")
		slow, delay := rapid.IntRange(0, ranks-1).Draw(t, "slow"), rapid.SampledFrom([]float64{0, 3, 50}).Draw(t, "delay")
		var times []spent
		for rank := range ranks {
			wait := rapid.Float64Range(0, 0.5).Draw(t, "noise")
			if rank != slow {
				wait += delay
			}
			times = append(times, spent{5 + delay - wait, wait})
		}
		p := job(times...)
		p.Sites = append(p.Sites, Site{Call: "alltoall", File: "a.py", Line: 2})
		for rank := range p.Ranks {
			r, transpose := &p.Ranks[rank], 5*time.Second
			r.Elapsed, r.Communicating, r.Calls = r.Elapsed+transpose, r.Communicating+transpose, append(r.Calls, Calls{Site: 1, Count: 1, Total: transpose})
		}
		s := p.Summarize()
		if delay == 0 && len(s.SlowRanks) > 0 || delay > 0 && (!slices.Equal(s.SlowRanks, []int{slow}) || s.WaitingSite.Line != 1) {
			t.Fatal(p.Verdict())
		}
	})
}
