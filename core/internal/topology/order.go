package topology

import (
	"cmp"
	"slices"
	"strings"
)

// block is the job's hosts that are on exactly the same switches.
type block struct {
	hosts    []int // ascending
	switches []string
}

// Order returns the indexes of a job's hosts, so that neighbours share a switch where they can.
// The hosts of a block stay together, and a ring of blocks, or an arc of one, is followed round.
// What the file leaves open stays in the given order.
func (m *Map) Order(hostNames []string) []int {
	blocks := m.blocksOf(hostNames)
	best, breaks := walk(blocks, blocks)
	if other, fewer := walk(blocks, farthestFirst(blocks)); fewer < breaks {
		best = other
	}
	order := make([]int, 0, len(hostNames))
	for _, b := range best {
		order = append(order, b.hosts...)
	}
	return order
}

func (m *Map) blocksOf(hostNames []string) []*block {
	var blocks []*block
	bySwitches := map[string]*block{}
	for index, name := range hostNames {
		var switches []string
		if h := m.find(name); h != nil {
			for _, e := range h.ports {
				switches = append(switches, e.switchName)
			}
		}
		slices.Sort(switches)
		switches = slices.Compact(switches)
		key := strings.Join(switches, " ")
		if bySwitches[key] == nil {
			bySwitches[key] = &block{switches: switches}
			blocks = append(blocks, bySwitches[key])
		}
		bySwitches[key].hosts = append(bySwitches[key].hosts, index)
	}
	return blocks
}

// blocksOn lists each switch's blocks, first those that have the fewest other ways in.
func blocksOn(blocks []*block) map[string][]*block {
	on := map[string][]*block{}
	for _, b := range slices.SortedStableFunc(slices.Values(blocks), func(a, b *block) int {
		return cmp.Compare(len(a.switches), len(b.switches))
	}) {
		for _, name := range b.switches {
			on[name] = append(on[name], b)
		}
	}
	return on
}

// walk goes from block to block, by the switch with the fewest blocks left, since that one is the
// hardest to come back to. At a dead end it breaks off, and goes on at the next of starts.
func walk(blocks, starts []*block) (path []*block, breaks int) {
	waiting, left := blocksOn(blocks), map[string]int{}
	for name, on := range waiting {
		left[name] = len(on)
	}
	visited := map[*block]bool{}
	visit := func(b *block) (next *block) {
		path, visited[b] = append(path, b), true
		fewest := 0
		for _, name := range b.switches {
			if left[name]--; left[name] == 0 {
				continue
			}
			for visited[waiting[name][0]] {
				waiting[name] = waiting[name][1:]
			}
			first := waiting[name][0]
			if next == nil || cmp.Or(cmp.Compare(left[name], fewest), cmp.Compare(first.hosts[0], next.hosts[0])) < 0 {
				next, fewest = first, left[name]
			}
		}
		return next
	}
	for _, b := range starts {
		if visited[b] {
			continue
		}
		for breaks++; b != nil; {
			b = visit(b)
		}
	}
	return path, breaks
}

// farthestFirst orders each connected part by falling distance from its first block, which puts
// the end of an arc in front.
func farthestFirst(blocks []*block) []*block {
	on, seen := blocksOn(blocks), map[*block]bool{}
	var order []*block
	for _, origin := range blocks {
		if seen[origin] {
			continue
		}
		start := len(order)
		order, seen[origin] = append(order, origin), true
		for i := start; i < len(order); i++ {
			for _, name := range order[i].switches {
				for _, b := range on[name] {
					if !seen[b] {
						order, seen[b] = append(order, b), true
					}
				}
				delete(on, name)
			}
		}
		slices.Reverse(order[start:])
	}
	return order
}
