package topology

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// breaksIn orders hosts that are on the given switches, and counts the neighbours that share none.
func breaksIn(t interface{ Fatal(...any) }, hosts [][]int) (order []int, breaks int) {
	var text strings.Builder
	names := make([]string, len(hosts))
	for i, switches := range hosts {
		names[i] = fmt.Sprint("n", i)
		for port, number := range switches {
			fmt.Fprintf(&text, "%s eth%d s%d\n", names[i], port, number)
		}
	}
	m, err := parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	order = m.Order(names)
	if len(order) != len(hosts) || len(slices.Compact(slices.Sorted(slices.Values(order)))) != len(hosts) || !slices.Equal(order, m.Order(names)) {
		t.Fatal("not one permutation:", order)
	}
	for i := 1; i < len(order); i++ {
		if !slices.ContainsFunc(hosts[order[i]], func(s int) bool { return slices.Contains(hosts[order[i-1]], s) }) {
			breaks++
		}
	}
	return order, breaks
}

func TestOrderFollowsARingOrItsArcs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		blocks := rapid.IntRange(3, 12).Draw(t, "blocks")
		var hosts [][]int
		sizes := append(rapid.SliceOfN(rapid.IntRange(0, 3), blocks-1, blocks-1).Draw(t, "sizes"), 1)
		arcs := 0
		for b, size := range sizes {
			hosts = append(hosts, slices.Repeat([][]int{{b, (b + 1) % blocks}}, size)...)
			if size > 0 && rapid.Bool().Draw(t, "a host with one port") {
				hosts = append(hosts, []int{b})
			}
			if size > 0 && sizes[(b+1)%blocks] == 0 {
				arcs++
			}
		}
		if order, breaks := breaksIn(t, rapid.Permutation(hosts).Draw(t, "job")); breaks != max(arcs-1, 0) {
			t.Fatalf("%v has %d breaks for %d arcs", order, breaks, arcs)
		}
	})
}

func TestOrderChangesNoMoreThanItMust(t *testing.T) {
	for _, c := range []struct {
		hosts [][]int
		want  []int
	}{
		{[][]int{{0, 1}, {0, 1}, {1, 2}, {2, 3}, {3, 0}}, []int{0, 1, 2, 3, 4}},
		{[][]int{{0}, {1}, nil, {0}, {1}, nil}, []int{0, 3, 1, 4, 2, 5}},
		{[][]int{{9, 0}, {9, 1}, {9, 0}, {9, 1}}, []int{0, 2, 1, 3}},
	} {
		if order, _ := breaksIn(t, c.hosts); !slices.Equal(order, c.want) {
			t.Errorf("%v: got %v, want %v", c.hosts, order, c.want)
		}
	}
	if order := (*Map)(nil).Order([]string{"b", "a", "b"}); !slices.Equal(order, []int{0, 1, 2}) {
		t.Errorf("with no file: %v", order)
	}
}

func TestOrderOfTenThousandHosts(t *testing.T) {
	const size = 10000
	for name, switchesOf := range map[string]func(i int) []int{
		"a ring": func(i int) []int { return []int{i, (i + 1) % size} },
		"an arc": func(i int) []int { return []int{i, i + 1} },
		"a star": func(i int) []int { return []int{size, i} },
	} {
		var hosts [][]int
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(size) {
			hosts = append(hosts, switchesOf(i))
		}
		if _, breaks := breaksIn(t, hosts); breaks != 0 {
			t.Errorf("%s has %d breaks", name, breaks)
		}
	}
}
