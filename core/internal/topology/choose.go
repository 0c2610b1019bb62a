package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxPorts bounds the work that a peer's End can ask for.
const maxPorts = 64

// pair is a port of the first end and a port of the second.
type pair struct{ first, second int }

// Choose picks the ports of a link, the same at both ends if both judge usable alike. It takes a
// pair on a shared switch, and spreads links over such pairs. With none it takes the first usable
// pair, and warns unless the file names no port of either end. ok is false if no pair is usable.
func Choose(mine, theirs End, usable func(myPort, theirPort int) bool) (myPort, theirPort int, ok bool, warning string) {
	if compare(mine, theirs) > 0 {
		theirPort, myPort, ok, warning = Choose(theirs, mine, func(a, b int) bool { return usable(b, a) })
		return myPort, theirPort, ok, warning
	}
	var pairs []pair
	for first := range min(mine.Ports, maxPorts) {
		for second := range min(theirs.Ports, maxPorts) {
			if usable(first, second) {
				pairs = append(pairs, pair{first, second})
			}
		}
	}
	if len(pairs) == 0 {
		return 0, 0, false, ""
	}
	if compare(mine, theirs) == 0 { // each takes itself for the first end
		pairs = prefer(pairs, func(p pair) bool { return p.first == p.second })
	}
	listed := func(p pair) bool { return mine.switchOf(p.first) != "" && theirs.switchOf(p.second) != "" }
	shared := func(p pair) bool { return listed(p) && mine.switchOf(p.first) == theirs.switchOf(p.second) }
	if !slices.ContainsFunc(pairs, shared) {
		chosen := prefer(pairs, listed)[0]
		return chosen.first, chosen.second, true, warnOfNoSwitch(mine, theirs)
	}
	rails := disjoint(prefer(pairs, shared))
	n := uint(len(rails))
	chosen := rails[(turn(mine.Lane, theirs.Lane, n)+turn(mine.Number, theirs.Number, n))%n]
	return chosen.first, chosen.second, true, ""
}

func compare(a, b End) int {
	return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Lane, b.Lane),
		cmp.Compare(a.Ports, b.Ports), slices.Compare(a.Switches, b.Switches), cmp.Compare(a.Tag, b.Tag))
}

func (e End) switchOf(port int) string {
	if port < len(e.Switches) {
		return e.Switches[port]
	}
	return ""
}

// prefer returns the pairs that are wanted, or all if none is.
func prefer(pairs []pair, wanted func(pair) bool) []pair {
	if !slices.ContainsFunc(pairs, wanted) {
		return pairs
	}
	return slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return !wanted(p) })
}

// disjoint returns pairs that use every port, and as few as it can twice. Two ports of each end
// on one switch make four pairs, but only two rails.
func disjoint(pairs []pair) []pair {
	var rails []pair
	var firstUses, secondUses [maxPorts]int
	for load := 0; load <= len(rails); load++ {
		for _, p := range pairs {
			if a, b := firstUses[p.first], secondUses[p.second]; min(a, b) == 0 && max(a, b) <= load {
				rails = append(rails, p)
				firstUses[p.first]++
				secondUses[p.second]++
			}
		}
	}
	return rails
}

// turn spreads pairs of numbers over n rails, both when one number counts up, as over a rank's
// peers, and when both do, as in a halo exchange. Then the sum goes in steps of 2 and would miss
// half of an even n, so each lap starts one rail later.
func turn(a, b int, n uint) uint {
	sum := uint(a + b)
	if n%2 == 0 {
		sum += sum / n
	}
	return sum % n
}

func warnOfNoSwitch(a, b End) string {
	if len(a.Switches) == 0 && len(b.Switches) == 0 {
		return ""
	}
	problem := "share no switch"
	if slices.ContainsFunc(a.Switches, func(name string) bool { return name != "" && slices.Contains(b.Switches, name) }) {
		problem = "cannot reach each other on a switch that they share"
	}
	return fmt.Sprintf("hosts %s and %s %s, so their link may be slow; check PMR_TOPOLOGY, or place their ranks closer",
		a.describe(), b.describe(), problem)
}

func (e End) describe() string {
	names := slices.Compact(slices.Sorted(slices.Values(e.Switches)))
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	if len(names) == 0 {
		return e.Host + " (on no listed switch)"
	}
	return e.Host + " (on " + strings.Join(names, ", ") + ")"
}
