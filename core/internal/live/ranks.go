package live

import (
	"slices"

	"pmr/core/internal/words"
)

// Ranks is a set, as rising spans. Each rank of a large job may name all others.
type Ranks []Span

// Span is the ranks from First to Last.
type Span struct{ First, Last int }

// RanksOf makes a set. It passes over negative numbers, such as the null rank.
func RanksOf(numbers ...int) (set Ranks) {
	for _, number := range slices.Sorted(slices.Values(numbers)) {
		switch last := len(set) - 1; {
		case number < 0:
		case last >= 0 && number <= set[last].Last+1:
			set[last].Last = number
		default:
			set = append(set, Span{number, number})
		}
	}
	return set
}

// All yields the ranks in order.
func (set Ranks) All(yield func(int) bool) {
	for _, span := range set {
		for number := span.First; number <= span.Last; number++ {
			if !yield(number) {
				return
			}
		}
	}
}

// String gives "rank 3" or "ranks 0-2 and 5".
func (set Ranks) String() string { return words.Ranks(slices.Collect(set.All)) }
