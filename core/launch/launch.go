// Package launch starts the ranks of a job, on this host and on others, and sees the job to its end.
//
// This package is the coordinator, which decides for the whole job. Package host carries that out
// on each host: in this process for its own, and in an agent for any other.
//
// It installs no signal handler, and reaps only its own children, so it can run inside another
// program. Each rank leads a process group, which ends with the job.
package launch

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"pmr/core/internal/settings"
	"pmr/core/launch/hosts"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/starter"
	"pmr/core/records"
)

// Version is pmr's, which a launcher and its agents must share. The program sets it, before any job.
var Version = "unknown"

// MaxRanks is the most ranks that one host takes.
const MaxRanks = hosts.MaxRanksOnHost

// DefaultKillAfter is the usual value of Options.KillAfter.
const DefaultKillAfter = 3 * time.Second

// DefaultStartTimeout is the usual value of Options.StartTimeout.
const DefaultStartTimeout = 30 * time.Second

// Options describe a job.
type Options struct {
	Command []string // the program, looked up in Environ's PATH, and its arguments
	Title   []string // stands for Command in a profile or a trace, unless nil
	Ranks   int
	Environ []string

	// Hosts place the ranks, each exactly once. With none, all run on this host.
	Hosts        []hosts.Share
	Slurm        bool          // start the agents with srun, within the current allocation
	SSHCommand   []string      // otherwise with this, followed by a host and a command; nil is OpenSSH
	RemotePmr    string        // the pmr command on the other hosts; "" is this program's own path
	Export       []string      // the names in Environ that travel, besides PMR_* and OpenSHMEM's
	StartTimeout time.Duration // for an agent to report; 0 is the default

	// Survive lets the job go on without ranks that fail, and without hosts that are lost.
	Survive bool

	Unbound     bool  // leave the ranks on all the allowed CPUs
	CPUsPerRank int   // 0 divides the allowed cores, if there are enough
	CPUs        []int // those that are allowed on this host; nil is this process's

	Debug    []int    // the ranks that wait until a debugger attaches to them
	Debugger Debugger // optional

	// Recorders add their tools to PMR_TOOLS, and get the tools' records however the job ends.
	Recorders []records.Recorder

	Stdin          *os.File  // for rank 0; nil is empty
	Stdout, Stderr io.Writer // the two may be written to at the same time

	// Reply, if set, gives each rank a third output, as its descriptor 3. Any goroutine may call it.
	Reply func(rank int) io.WriteCloser

	// Signals are passed on to the ranks. SIGINT, SIGTERM, SIGHUP and SIGQUIT ask the job to end,
	// and SIGKILL follows after KillAfter or on a second request. SIGTSTP also stops this process.
	// SIGKILL ends the job at once.
	Signals   <-chan os.Signal
	KillAfter time.Duration
}

// Follow places the ranks as the plan says.
func (o *Options) Follow(plan hosts.Plan) {
	o.Ranks, o.Slurm, o.Hosts = plan.Ranks, plan.Slurm, plan.Shares
	if plan.OnlyHere() {
		o.Hosts = nil
	}
}

// The statuses of failures that are not a rank's own.
const (
	StatusFailed = message.StatusFailed
	StatusUsage  = message.StatusUsage
)

// NoRank is the Rank of a Failure that no rank caused.
const NoRank = -1

// Failure says why a job did not succeed.
type Failure struct {
	Rank    int
	Status  int    // for the launcher to exit with; never 0
	Message string // empty if there is nothing to tell, as when the reader of the output left
}

func (f *Failure) Error() string { return f.Message }

func failure(status int, format string, args ...any) *Failure {
	return &Failure{Rank: NoRank, Status: status, Message: fmt.Sprintf(format, args...)}
}

// Run starts a job and returns once its ranks are gone and their output is written.
// Any error is a *Failure.
func Run(options Options) error {
	if failed := run(options); failed != nil {
		return failed
	}
	return nil
}

func run(options Options) *Failure {
	if len(options.Command) == 0 {
		return failure(StatusUsage, "no program to run")
	}
	if failed := options.check(); failed != nil {
		return failed
	}
	start := starter.SSH
	if options.Slurm {
		start = starter.Srun
	}
	return newJob(options).run(start)
}

// Check returns the *Failure that Run would for a misuse. It looks at no program and no host.
func (o Options) Check() error {
	if failed := o.check(); failed != nil {
		return failed
	}
	return nil
}

func (o Options) check() *Failure {
	most := MaxRanks
	if len(o.Hosts) > 0 {
		most = hosts.MaxRanks
	}
	switch {
	case o.Ranks < 1 || o.Ranks > most:
		return failure(StatusUsage, "cannot start %d ranks: the number must be from 1 to %d", o.Ranks, most)
	case o.CPUsPerRank < 0:
		return failure(StatusUsage, "cannot give each rank %d CPUs", o.CPUsPerRank)
	case o.CPUsPerRank > 0 && o.Unbound:
		return failure(StatusUsage, "--cpus-per-rank binds the ranks, and --bind none does not; give one of them")
	case slices.ContainsFunc(o.Debug, func(rank int) bool { return rank < 0 || rank >= o.Ranks }):
		return failure(StatusUsage, "only the ranks from 0 to %d can be held for a debugger", o.Ranks-1)
	case o.KillAfter < 0:
		return failure(StatusUsage, "--kill-after cannot be negative")
	case o.StartTimeout < 0:
		return failure(StatusUsage, "--start-timeout cannot be negative")
	case strings.HasPrefix(o.RemotePmr, "-"):
		return failure(StatusUsage, "--remote-pmr %q would be read as an option; write ./ before it", o.RemotePmr)
	}
	// One message here, instead of one from each rank.
	if _, err := settings.Load(o.Environ); err != nil {
		return failure(StatusUsage, "%v", err)
	}
	return o.checkHosts()
}

func (o Options) checkHosts() *Failure {
	placed := make([]bool, o.Ranks)
	for _, share := range o.Hosts {
		switch {
		case !share.Local && (share.Host == "" || share.Host[0] == '-'):
			return failure(StatusUsage, "%q is not a host's name", share.Host)
		case len(share.Ranks) < 1 || len(share.Ranks) > MaxRanks:
			return failure(StatusUsage, "cannot start %d ranks on %s: the number must be from 1 to %d",
				len(share.Ranks), share.Host, MaxRanks)
		}
		for place, rank := range share.Ranks {
			if rank < 0 || rank >= o.Ranks || placed[rank] || place > 0 && rank < share.Ranks[place-1] {
				return failure(StatusUsage, "rank %d on %s is out of range, out of order, or placed twice", rank, share.Host)
			}
			placed[rank] = true
		}
	}
	if rank := slices.Index(placed, false); rank >= 0 && len(o.Hosts) > 0 {
		return failure(StatusUsage, "rank %d is placed on no host", rank)
	}
	return nil
}
