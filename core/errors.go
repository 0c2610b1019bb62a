package core

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"pmr/core/internal/control"
	"pmr/core/internal/fault"
	"pmr/core/internal/transfer"
)

// Explain returns a failure as the program gets it, with the remedy for an exhausted resource.
func Explain(err error) *Error {
	switch {
	case errors.Is(err, unix.EMFILE):
		err = fmt.Errorf("%w; raise ulimit -n", err)
	case errors.Is(err, unix.ENOMEM):
		err = fmt.Errorf("%w; free some memory, or raise ulimit -v or vm.max_map_count", err)
	}
	return fault.From(err)
}

// BadArgument is for what the C ABI checks while it converts arguments.
func BadArgument(format string, args ...any) error { return fault.New(fault.Argument, format, args...) }

// CallbackFailed is for a function of the program's that returned a failure.
func CallbackFailed(function string, status int) error {
	return fault.New(fault.Callback, "%s returned %d", function, status)
}

// fail makes an error that names this rank.
func (c *Comm) fail(code fault.Code, format string, args ...any) *Error {
	return fault.New(code, "rank %d: %s", c.label(c.rank), fmt.Sprintf(format, args...))
}

// wrap names this rank in another's error.
func (c *Comm) wrap(err error) error { return fmt.Errorf("rank %d: %w", c.label(c.rank), err) }

// blame names the ranks in an error, and to the launcher, which then names the cause and not its victim.
func (c *Comm) blame(err *Error, ranks ...int) *Error {
	members := make([]int, len(ranks))
	for i, rank := range ranks {
		members[i] = c.member(rank)
	}
	c.job.Blame(members)
	c.bury(c.deadRanks()...) // the program's next call may be quicker than the announcement
	err.Ranks = ranks
	return err
}

// inDoubt is the error of a wait that one of these dead ranks could have ended.
func (c *Comm) inDoubt(what string, dead []int) *Error {
	return c.blame(c.fail(fault.PeerFailed, "%s, because %s died; acknowledge that to wait for the others", what, nameRanks(dead)), dead...)
}

// leftAlone is the error of a wait that any rank could have ended. what reads on with "because".
func (c *Comm) leftAlone(what string) *Error {
	err := c.fail(fault.PeerFailed, "%s, because every other rank has ended or died", what)
	err.Ranks = c.ranksWhere(func(rank int) bool { return rank != c.rank })
	return err
}

// departure says why a link's peer will not answer. It needs the link's lock.
func departure(link *transfer.Link) string {
	switch fate, cause := link.Fate(); {
	case cause != nil:
		return cause.Error()
	case fate == control.Died:
		return "died or exited"
	}
	return "ended or closed its side"
}
