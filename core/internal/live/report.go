// Package live is what `pmr top` and `pmr stacks` ask of a running job, what it answers, and the sockets
// by which they find it. All ranks here are ranks of the world.
package live

import (
	"time"

	"pmr/core/internal/proc"
	"pmr/core/internal/traffic"
)

// Question goes to every rank.
type Question struct {
	Waits    bool          // have the threads describe their waits
	TimeFor  time.Duration // time the waits for this long from now
	Patience time.Duration // for a rank's answer
}

// Report is a rank's answer.
type Report struct {
	Uptime time.Duration
	// Ticks is a clock, and Waited the ticks for which each thread has waited while that was timed.
	Ticks  uint64
	Waited []uint64
	// Traffic has the totals by provider.
	Traffic map[string]traffic.Totals

	// The rest is given for Question.Waits.
	Waits      []Wait
	Threads    map[Activity]int // the others that have ever called pmr, and still exist
	Locks      []string         // that it holds
	Finalizing bool
}

// Activity is what a thread does that has described no wait.
type Activity int

// The activities, in rising order of interest.
const (
	Outside Activity = iota
	Calling          // it has made calls while it was watched
	Inside           // it stayed in one call
)

// Wait is what one thread waits for.
type Wait struct {
	Text  string // reads on from "waits for"
	Comm  string // names the communicator, unless that is the world
	Ranks Ranks  // that it lacks, as far as they are known
	Any   bool   // one of them would do
	Lock  string // as in its holder's report
	Joins bool   // it needs every rank that has not called init

	Polls         bool          // the program tests for it again and again, and may work in between
	Lasted, Still time.Duration // since it began, and since it last moved
}

// State says whether a rank has answered, or why not.
type State int

// The states.
const (
	Unseen    State = iota // under another launcher, it is not among those on this host
	Answered               // only then is there a report
	Unstarted              // its host is not ready
	Unjoined               // it has not called init
	Finalized
	Stopped
	Ended
	Silent
)

// Rank is what is known of one.
type Rank struct {
	Number int
	Host   string
	PID    int
	State  State
	Ending string // completes "rank 3 ..." for one that has Ended, if more is known
	Report Report
}

// Snapshot is a job, or a part of it.
type Snapshot struct {
	Size  int // 0 if it is not known
	Ranks []Rank
}

// Examine sets the state of a rank on this host. It calls ask unless the process is stopped.
func (r *Rank) Examine(ask func() (Report, error)) {
	if _, state := proc.Inspect(r.PID); state.Stopped {
		r.State = Stopped
		return
	}
	report, err := ask()
	if err == nil {
		r.State, r.Report = Answered, report
		return
	}
	switch _, state := proc.Inspect(r.PID); {
	case state.Stopped:
		r.State = Stopped
	case !state.Alive:
		r.State = Ended
	default:
		r.State = Silent
	}
}
