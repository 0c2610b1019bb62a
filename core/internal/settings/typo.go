package settings

import (
	"slices"
	"strings"
)

// firstNames are the settings of the first release, whose near misses have always been refused.
// Scripts may by now use any other PMR_* name for their own ends, so of a later setting only
// a slip of the fingers is refused: PMR_CLUTSER, but not PMR_CLUSTERS or PMR_MPI_PROVIDER.
var firstNames = []string{"PMR_PROVIDER", "PMR_DIRECT", "PMR_CMA", "PMR_SIMD", "PMR_DEBUG"}

// suggest returns the setting that name is surely a typo of, or "".
func suggest(name string) string {
	for _, declared := range Declarations {
		if isSlip(name, declared.Name) || slices.Contains(firstNames, declared.Name) && isNear(name, declared.Name) {
			return declared.Name
		}
	}
	return ""
}

// Resembled returns the setting that an ignored name is close to, or "".
func Resembled(name string) string {
	for _, declared := range Declarations {
		if isNear(name, declared.Name) {
			return declared.Name
		}
	}
	return ""
}

// isSlip reports whether name is the setting in another case, or with two neighbours swapped,
// one character doubled, or one dropped. Without its first letter a word is often another.
func isSlip(name, setting string) bool {
	typed := strings.ToUpper(name)
	for i := len(prefix); i < len(setting); i++ {
		before, letter, after := setting[:i], setting[i:i+1], setting[i+1:]
		swapped := after != "" && typed == before+after[:1]+letter+after[1:]
		dropped := !strings.HasSuffix(before, "_") && typed == before+after
		if swapped || dropped || typed == before+letter+letter+after {
			return true
		}
	}
	return typed == setting
}

func isNear(name, setting string) bool {
	typed, meant := strings.ToUpper(strings.TrimPrefix(name, prefix)), strings.TrimPrefix(setting, prefix)
	allowed, replaceCost := 1, 1
	switch {
	case len(meant) <= 3:
		replaceCost = 2 // another letter makes another word: PMR_CMD is not PMR_CMA
	case len(meant) >= 8:
		allowed = 2
	}
	return len(typed) <= len(meant)+allowed && editDistance(typed, meant, replaceCost) <= allowed
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string, replaceCost int) int {
	cost := make([][]int, len(a)+1) // cost[i][j] turns a[:i] into b[:j]
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = min(cost[i-1][j]+1, cost[i][j-1]+1, cost[i-1][j-1]+replaceCost)
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], cost[i-2][j-2]+1)
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
