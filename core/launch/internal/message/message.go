// Package message is what a job's coordinator and its hosts tell each other. The launcher's own
// host gets the values themselves, and an agent gets them through a link. Neither side changes a
// message once it is sent.
//
// A new message is a struct here, an entry in All, a case where it arrives, and a new Version.
package message

import (
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/live"
	"pmr/core/records"
)

// Version changes with any change to the messages, or to the link that carries them.
const Version = 4

// All has one message of each type.
var All = []any{
	Prepare{}, Start{}, Signal{}, Terminate{}, Aborting{}, Finish{},
	Ready{}, &Failure{}, Confirmed{}, Blames{}, Abort{}, Stopped{}, Exited{}, Idle{}, Stray{}, Cleared{}, Done{}, Signalled{},
	Batch{}, Withdraw{}, Complete{}, Table{}, Resend{}, Left{}, Ended{},
	Death{}, Deaths{}, Suspicion{}, Probe{}, Present{}, Closed{}, Excuse{}, Expel{}, Lease{},
	Collect{}, Records{},
	Processes{}, Held{}, Acquired{}, Unhold{},
	Ask{}, Answers{},
}

// MaxNamed bounds each list of ranks that is kept or sent for a rank, lest they add up to a square.
const MaxNamed = 64

// Job is a host's part of a job.
type Job struct {
	Command     []string
	Program     string // where the launcher's PATH leads, or ""
	Size        int
	Ranks       []int // this host's, ascending
	Environ     []string
	Unbound     bool
	CPUsPerRank int
	CPUs        []int         // those that are allowed; nil is the host's own
	Replies     bool          // each rank has a third output
	Terminal    *unix.Winsize // the launcher's stdout, if that is a terminal
	Survive     bool
	KillAfter   time.Duration // for the wrapper of a dead program, in a job that survives
	Tools       []string      // those whose records are collected
	Debugged    []int         // those of Ranks that wait until a debugger attaches to them
	Acquiring   bool          // all ranks wait for Acquired
}

// From the coordinator, in the order of a job's life.
type (
	// Prepare has an agent check its part. It answers with Ready or a Failure.
	Prepare struct {
		Job       Job // Environ has only what travels
		Directory string
		Path      string        // the launcher's PATH
		Slurm     bool          // srun started the agent
		Secret    string        // if not empty, other agents show it to get the tables from this one
		Silence   time.Duration // after which the launcher gives the agent up
		Lease     time.Duration // if not 0, how long the agent may run on from asking for a Lease that it got
	}
	// Start starts the ranks.
	Start struct{ Parent Parent }
	// Signal goes to the ranks' process groups, or to their programs alone.
	Signal struct {
		Signal      syscall.Signal
		ProgramOnly bool
		Receipt     int // if not 0, it comes back as Confirmed
	}
	// Terminate stops the ranks, whose rounds are no longer answered; signals will follow.
	Terminate struct{ Receipt int }
	// Aborting answers Abort.
	Aborting struct{ Rank int }
	// Finish follows once all hosts are Idle, and has each clear up.
	Finish struct{}
)

// Parent is the agent from which another gets the tables. It is zero if the launcher sends them.
type Parent struct {
	Addresses []netip.AddrPort
	Secret    string
	Patience  time.Duration // for a table, from the news that its round is complete
}

// From a host, in the order of a job's life.
type (
	// Ready says that the ranks can start.
	Ready struct{ Addresses []netip.AddrPort }
	// Confirmed says that a signal has been sent.
	Confirmed struct{ Receipt int }
	// Signalled passes on a signal that the agent got.
	Signalled struct{ Signal syscall.Signal }
	// Blames lists all whom a rank has seen fail since it last joined.
	Blames struct {
		Rank   int
		Blamed []int
	}
	// Abort is a rank's request to end the job.
	Abort struct {
		Rank, Status int
		Text         string
	}
	// Stopped says that a rank has tried to use the terminal.
	Stopped struct {
		Rank   int
		Signal syscall.Signal
	}
	// Exited says how a rank ended.
	Exited struct {
		Rank   int
		Status syscall.WaitStatus
	}
	// Idle says that every rank that was started has exited.
	Idle struct{}
	// Stray names a program that outlived its wrapper, and was killed.
	Stray struct{ Rank, PID int }
	// Cleared says that nothing but output is left.
	Cleared struct{}
	// Done follows the last output.
	Done struct{}
)

// The rounds of the rendezvous. Round counts those that were complete before.
type (
	// Batch is the blobs of all a host's ranks.
	Batch struct {
		Round  int
		Serial int  // counts the host's batches
		Later  bool // some rank has been through a round since it joined
		Blobs  [][]byte
	}
	// Withdraw takes a host's batch back.
	Withdraw struct{ Round int }
	// Complete tells a host which of its batches is in the table.
	Complete struct{ Round, Serial int }
	// Table is the outcome of a round, as table.Pack makes it. It follows Complete, but other
	// messages may come between.
	Table struct {
		Round  int
		Packed []byte
	}
	// Resend asks the launcher for a table that the agent's parent has not delivered.
	Resend struct{ Round int }
	// Left names the first rank to hang up since the last complete round. It goes up, and then to all.
	Left struct{ Round, Rank int }
	// Ended names the first rank of the job to exit, after which no round can be complete.
	Ended struct{ Rank int }
)

// Deaths, and ranks that cannot reach each other. A rank may join several times; Init tells those
// apart, as the number of rounds that were complete when it got its first table.
type (
	// Death says that a rank's program is gone. It comes before the rank's Exited.
	Death struct {
		Rank     int
		Init     int    // 0 if the rank is dead for good; else its wrapper may start another program
		Cause    string // completes "rank 3 ..."
		Status   int    // the program's, if it exited under a wrapper
		Expelled bool
	}
	// Deaths is for every rank to hear.
	Deaths struct{ List []Death }
	// Suspicion is a rank's word that it cannot reach another.
	Suspicion struct {
		Rank, Suspect, Init int
		Cause               string
		Network             Network // the sender's
	}
	// Probe asks a suspect's host for Present, Closed or a Death.
	Probe struct{ Rank, Init int }
	// Present says that a suspect is in the job. For one that is stopped, it is repeated until that runs.
	Present struct {
		Rank    int
		Stopped bool
		Network Network
	}
	// Closed says that a suspect has left that init, and all before it.
	Closed struct{ Rank, Init int }
	// Excuse answers a Suspicion of a rank that has left.
	Excuse struct{ Suspicion Suspicion }
	// Expel has a rank killed. It is answered with a Death, or with Closed.
	Expel struct {
		Rank, Init int
		Cause      string
	}
	// Lease is an agent's request to go on, with the time by its own clock. The launcher sends it back.
	Lease struct{ Asked time.Duration }
)

// The tools' records.
type (
	// Collect asks for Records while the job runs.
	Collect struct{ Tools []string }
	// Records answers Collect, and comes unasked before Cleared. It has the ranks that were started.
	Records struct{ Ranks []records.Rank }
)

// Debuggers.
type (
	// Process is what a debugger attaches to: a rank's program, or its wrapper until that is known.
	Process struct {
		Rank, PID int
		Program   string // an absolute path
	}
	// Processes names all of a host's ranks when they have started, and later those that change.
	Processes struct{ List []Process }
	// Held says that a rank waits.
	Held struct {
		Process
		Script    string // for gdb to load, if the rank's installation has one
		NeedsRoot bool   // only root's debugger may attach
	}
	// Acquired says that a parallel debugger has had its chance to attach to all ranks.
	Acquired struct{}
	// Unhold lets all ranks go on, attached to or not.
	Unhold struct{}
)

// The questions of `pmr top` and `pmr stacks`.
type (
	// Ask has a host examine its ranks.
	Ask struct {
		Serial   int
		Question live.Question
	}
	// Answers has the ranks that were started.
	Answers struct {
		Serial int
		Ranks  []live.Rank
	}
)

// Network is a rank's network namespace, and how many of its host's ranks are in that.
type Network struct {
	Name  string
	Ranks int
}

// Input is the number of the stream to rank 0's stdin.
const Input = 0

// Output returns the number of the stream from a rank's stdout or stderr.
func Output(rank int, stderr bool) int {
	if stderr {
		return 2*rank + 1
	}
	return 2 * rank
}

// Reply returns the number of the stream from a rank's third output.
func Reply(rank int) int { return -1 - rank }

// Replier returns the rank whose Reply that is, if it is one.
func Replier(stream int) (rank int, found bool) { return -1 - stream, stream < 0 }

// IsStderr tells the two kinds of Output apart.
func IsStderr(stream int) bool { return stream%2 == 1 }
