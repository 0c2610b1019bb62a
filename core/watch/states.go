package watch

import (
	"cmp"

	"pmr/core/internal/live"
	"pmr/core/internal/words"
)

// predicate reads on from one rank, and from several.
type predicate struct{ one, many string }

func (p predicate) of(ranks int) string {
	if ranks == 1 {
		return p.one
	}
	return p.many
}

func is(what string) predicate  { return predicate{"is " + what, "are " + what} }
func has(what string) predicate { return predicate{"has " + what, "have " + what} }

// states has each but Answered in a sentence, and in a column.
var states = map[live.State]struct {
	predicate
	column string
}{
	live.Unseen:    {is("out of sight: on another host, before init or after finalize"), "out of sight"},
	live.Unstarted: {has("not been started yet"), "not started"},
	live.Unjoined:  {has("not called init"), "before init"},
	live.Finalized: {has("finalized"), "finalized"},
	live.Stopped:   {is("stopped, by a signal or a debugger"), "stopped"},
	live.Ended:     {has("ended"), "ended"},
	live.Silent:    {is("not answering"), "not answering"},
}

// activities cannot deny a wait: one that ends in the direct entry is never described, nor one whose thread does not run.
var activities = map[live.Activity]predicate{
	live.Outside: is("outside pmr"),
	live.Calling: is("making calls to pmr, with short waits or none"),
	live.Inside:  is("inside a call to pmr, at work or short of a core"),
}

// doing words a rank that has described no wait.
func doing(rank *live.Rank) predicate {
	if rank.Ending != "" {
		return has("ended (" + words.Plain(rank.Ending) + ")")
	}
	if rank.State != live.Answered {
		return cmp.Or(states[rank.State].predicate, is("in an unknown state"))
	}
	busiest := live.Outside
	for activity := range rank.Report.Threads {
		busiest = max(busiest, activity)
	}
	return activities[busiest]
}
