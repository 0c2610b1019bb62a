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

// Hint returns an ignored name with the setting that it is close to, and whether there is one.
func Hint(name string) (text string, near bool) {
	for _, resembles := range []func(name, setting string) bool{isNear, isRewording} {
		for _, declared := range Declarations {
			if resembles(name, declared.Name) {
				return name + " (did you mean " + declared.Name + "?)", true
			}
		}
	}
	return name, false
}

// NearMisses returns a warning of the ignored names in environ that are close to settings, or "".
func NearMisses(environ []string) string {
	var hints []string
	for _, name := range Ignored(environ) {
		if hint, near := Hint(name); near {
			hints = append(hints, hint)
		}
	}
	if len(hints) == 0 {
		return ""
	}
	return "not pmr's, and ignored: " + strings.Join(hints, ", ")
}

// isRewording reports whether name is a setting with a word added, as PMR_TOPOLOGY_FILE, or with
// letters left out past its stem, as PMR_TCP_IFACE. Those of the first names, such as PMR_DEBUG_DIR,
// are more likely a script's own.
func isRewording(name, setting string) bool {
	typed, stem := strings.ToUpper(name), setting[:min(len(prefix)+4, len(setting))]
	if first, _, more := strings.Cut(setting[len(prefix):], "_"); more {
		stem = prefix + first + "_"
	}
	if slices.Contains(firstNames, setting) || !strings.HasPrefix(typed, stem) {
		return false
	}
	return strings.HasPrefix(typed, setting+"_") ||
		len(typed) < len(setting) && editDistance(typed, setting, 2) == len(setting)-len(typed)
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
