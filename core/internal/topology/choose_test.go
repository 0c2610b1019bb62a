package topology

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func anyPair(int, int) bool { return true }

// endOn returns the End of a host with a port on each of the switches, as its peer receives it.
func endOn(host string, number, lane int, switches ...string) End {
	site := Site{Host: host, Number: number, Lane: lane, Switches: map[string]string{}}
	var ports []string
	for i, name := range switches {
		ports = append(ports, fmt.Sprint("mlx5_0:", i+1))
		site.Switches[ports[i]] = name
	}
	var received End
	offer, _ := json.Marshal(site.End(ports))
	_ = json.Unmarshal(offer, &received)
	return received
}

func TestBothEndsChooseAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 2)
		var ends [2]End
		for i := range ends {
			switches := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c"}), 0, 4).Draw(t, "switches")
			ends[i] = endOn(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "host"), small.Draw(t, "number"), small.Draw(t, "lane"), switches...)
			ends[i].Tag += fmt.Sprint(i) // another process
		}
		mask := rapid.Uint16().Draw(t, "usable")
		usable := func(a, b int) bool { return mask>>(4*a+b)&1 == 1 }
		shared := func(a, b int) bool { return ends[0].switchOf(a) != "" && ends[0].switchOf(a) == ends[1].switchOf(b) }
		var anyUsable, anyShared bool
		for a := range ends[0].Ports {
			for b := range ends[1].Ports {
				anyUsable, anyShared = anyUsable || usable(a, b), anyShared || usable(a, b) && shared(a, b)
			}
		}
		a, b, ok, warning := Choose(ends[0], ends[1], usable)
		b2, a2, ok2, warning2 := Choose(ends[1], ends[0], func(b, a int) bool { return usable(a, b) })
		if a != a2 || b != b2 || ok != ok2 || warning != warning2 {
			t.Fatalf("one end takes %d and %d, the other %d and %d", a, b, a2, b2)
		}
		anyListed := ends[0].Switches != nil || ends[1].Switches != nil
		if ok != anyUsable || ok && (!usable(a, b) || shared(a, b) != anyShared || (warning != "") != (anyListed && !anyShared)) {
			t.Fatalf("got %d, %d, %v, %q", a, b, ok, warning)
		}
	})
}

func TestWithNoFileTheFirstUsablePairWins(t *testing.T) {
	ports := []string{"eth0", "eth1", "eth2"}
	for lane := range 3 { // lane 0 makes the ends equal
		mine, theirs := Site{Lane: lane}.End(ports), Site{}.End(ports)
		if a, b, ok, warning := Choose(mine, theirs, func(a, b int) bool { return a > 0 && b > 0 }); a != 1 || b != 1 || !ok || warning != "" {
			t.Errorf("lane %d: got %d, %d, %v, %q", lane, a, b, ok, warning)
		}
	}
}

func TestLinksSpreadEvenly(t *testing.T) {
	// Each pattern gives the host and the lane of both ends of its link number i.
	patterns := map[string]func(i int) [4]int{
		"rank i to rank i of the next host": func(i int) [4]int { return [4]int{0, i, 1, i} },
		"rank i to rank i+3 of another":     func(i int) [4]int { return [4]int{4, i, 2, i + 3} },
		"one rank to a host's ranks":        func(i int) [4]int { return [4]int{0, 5, 1, i} },
		"neighbours within a host":          func(i int) [4]int { return [4]int{3, i, 3, i + 1} },
		"one leader to the others":          func(i int) [4]int { return [4]int{0, 0, i + 1, 0} },
		"each leader to the next":           func(i int) [4]int { return [4]int{i, 0, i + 1, 0} },
	}
	for _, switches := range [][]string{{"a", "b"}, {"a", "a"}, {"a", "b", "c"}, {"a", "a", "b", "b"}} {
		n := len(switches)
		for name, link := range patterns {
			var loads [2][4]int
			for i := range n * n {
				l := link(i)
				a, b, _, _ := Choose(endOn(fmt.Sprint(l[0]), l[0], l[1], switches...), endOn(fmt.Sprint(l[2]), l[2], l[3], switches...), anyPair)
				loads[0][a]++
				loads[1][b]++
			}
			if slices.Max(loads[0][:]) != n || slices.Max(loads[1][:]) != n {
				t.Errorf("%s on %v: the ports carry %v", name, switches, loads)
			}
		}
	}
	first, _, _, _ := Choose(endOn("x", 0, 0, "a", "b"), endOn("y", 1, 0, "a", "b"), anyPair)
	second, _, _, _ := Choose(endOn("x", 0, 1, "a", "b"), endOn("y", 1, 1, "a", "b"), anyPair)
	if first == second {
		t.Error("the two ranks of a host take one port")
	}
}

func TestTheWarningNamesHostsAndSwitches(t *testing.T) {
	x := endOn("x", 0, 0, "", "b", "a")
	for want, theirs := range map[string]End{
		"hosts x (on a, b) and y (on c, d) share no switch":             endOn("y", 1, 0, "c", "d"),
		"hosts x (on a, b) and y (on no listed switch) share no switch": endOn("y", 1, 0, ""),
		"cannot reach each other on a switch that they share":           endOn("y", 1, 0, "c", "a"),
	} {
		if _, _, ok, warning := Choose(x, theirs, func(_, b int) bool { return b == 0 }); !ok || !strings.Contains(warning, want) {
			t.Errorf("got %q, want %q", warning, want)
		}
	}
}

func TestLongNamesStaySmallAndDistinct(t *testing.T) {
	var switches []string
	for i := range 8 {
		switches = append(switches, fmt.Sprint(strings.Repeat("<ü\"", 60), i))
	}
	end := endOn(strings.Repeat("h", 255), 999999, 4095, switches...)
	if offer, _ := json.Marshal(end); len(offer) > 100+21*8 {
		t.Errorf("%d bytes: %s", len(offer), offer)
	}
	if port, _, _, warning := Choose(end, endOn("y", 0, 0, switches[5]), anyPair); port != 5 || warning != "" {
		t.Errorf("got port %d and %q", port, warning)
	}
}
