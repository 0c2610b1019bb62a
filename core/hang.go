package core

import (
	"errors"
	"fmt"
	"time"

	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
	"pmr/core/internal/words"
)

// endedEarly words a timeout or an interrupt, and returns nil for anything else. awaited reads on
// from "waiting for". The program gets the awaited ranks as it does failed ones.
func (c *Comm) endedEarly(err error, limit time.Duration, awaited string, ranks ...int) (early *Error) {
	switch {
	case errors.Is(err, transfer.ErrTimeout):
		early = c.fail(fault.Timeout, "timed out after %v waiting for %s", limit, awaited)
	case errors.Is(err, transfer.ErrInterrupted):
		early = c.fail(fault.Interrupted, "interrupted while waiting for %s", awaited)
	default:
		return nil
	}
	early.Ranks = distinct(ranks)
	return early
}

func isEarly(err error) bool {
	return errors.Is(err, transfer.ErrTimeout) || errors.Is(err, transfer.ErrInterrupted)
}

// numbering is how a text numbers the ranks. An error does so as its communicator does, and `pmr stacks` as the world.
type numbering bool

const asCalled, asInWorld numbering = false, true

func (n numbering) of(c *Comm, rank int) int {
	if n == asCalled || rank < 0 { // any rank, or the null rank
		return rank
	}
	return c.inWorld(rank)
}

func (n numbering) ofAll(c *Comm, ranks []int) (numbers []int) {
	for _, rank := range ranks {
		numbers = append(numbers, n.of(c, rank))
	}
	return numbers
}

// lacking describes a wait for `pmr stacks`. The text and the ranks are numbered as in the world.
func (c *Comm) lacking(text string, ranks ...int) live.Wait {
	return live.Wait{Text: text, Comm: c.title(), Ranks: live.RanksOf(ranks...)}
}

// lackingRanks takes ranks of the communicator, and a text that reads on from their names.
func (c *Comm) lackingRanks(ranks []int, text string) live.Wait {
	ranks = asInWorld.ofAll(c, ranks)
	return c.lacking(either(len(ranks) == 0, "other ranks", nameRanks(ranks))+" "+text, ranks...)
}

// title tells communicators apart, alike on all their ranks. The world has none, nor has a pair.
func (c *Comm) title() string {
	if c.isWorld || c.labels != nil {
		return ""
	}
	ranks := live.RanksOf(asInWorld.ofAll(c, c.ranksWhere(func(int) bool { return true }))...)
	return fmt.Sprintf("%s %04x of %v", either(c.grid != nil, "grid", "communicator"), uint16(c.context^c.context>>32), ranks)
}

// missing is the transfers that a wait still lacks.
type missing struct {
	numbering numbering
	transfers []string
	ranks     []int
}

func (m *missing) add(transfer string, ranks ...int) {
	m.transfers, m.ranks = append(m.transfers, transfer), append(m.ranks, ranks...)
}

// in words them as the parts of a call.
func (m *missing) in(call string) string {
	if len(m.ranks) == 0 { // they have ended since
		return call
	}
	const most = 4 // so that an error's remedy still fits in its message
	transfers := m.transfers
	if len(transfers) > most {
		transfers = append(transfers[:most:most], fmt.Sprintf("%d more", len(transfers)-most))
	}
	return fmt.Sprintf("%s in %s, for %s", nameRanks(m.ranks), call, words.List(transfers))
}
