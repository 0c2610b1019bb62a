package settings

import "strings"

// suggest returns the setting that name is probably a typo of, or "".
func suggest(name string) string {
	typed := strings.ToUpper(strings.TrimPrefix(name, prefix))
	for _, declared := range Declarations {
		meant := strings.TrimPrefix(declared.Name, prefix)
		allowed, replaceCost := 1, 1
		switch {
		case len(meant) <= 3:
			replaceCost = 2 // another letter makes another word: PMR_CMD is not PMR_CMA
		case len(meant) >= 8:
			allowed = 2
		}
		if len(typed) <= len(meant)+allowed && editDistance(typed, meant, replaceCost) <= allowed {
			return declared.Name
		}
	}
	return ""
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
