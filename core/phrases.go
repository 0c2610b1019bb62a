package core

import (
	"fmt"
	"slices"

	"pmr/core/internal/words"
)

func nameRank(rank int) string {
	if rank == NullRank {
		return "the null rank"
	}
	return fmt.Sprintf("rank %d", rank)
}

// nameRanks takes them in any order, and with repeats.
func nameRanks(ranks []int) string { return words.Ranks(distinct(ranks)) }

func distinct(ranks []int) []int { return slices.Compact(slices.Sorted(slices.Values(ranks))) }

// nameSize words a send's length, or a receive's room.
func nameSize(bytes uintptr, receives bool) string {
	return fmt.Sprintf("%s%d %s", either(receives, "up to ", ""), bytes, either(bytes == 1, "byte", "bytes"))
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
