package core

import (
	"fmt"
	"slices"
	"strconv"

	"pmr/core/internal/words"
)

// An error spells out this many, so that its remedy still fits in a message.
const (
	reportedRanks     = 32
	reportedTransfers = 4
)

func nameRank(rank int) string {
	if rank == NullRank {
		return "the null rank"
	}
	return fmt.Sprintf("rank %d", rank)
}

// nameRanks gives "rank 1" or "ranks 1, 2 and 5".
func nameRanks(ranks []int) string {
	var numbers []string
	for _, rank := range distinct(ranks) {
		numbers = append(numbers, strconv.Itoa(rank))
	}
	return either(len(numbers) == 1, "rank ", "ranks ") + enumerate(numbers, reportedRanks)
}

func distinct(ranks []int) []int { return slices.Compact(slices.Sorted(slices.Values(ranks))) }

func enumerate(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return words.List(items)
}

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
