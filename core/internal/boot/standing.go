package boot

import (
	"os"
	"slices"

	"pmr/core/internal/proc"
	"pmr/core/internal/settings"
)

// Standing is where a process stands among all that were started with it, whatever communicators it makes.
type Standing struct {
	Rank, Size int // Size is 0 if the launcher does not tell it
	Launcher   int // the process that has started this host's ranks, or this one if there is none
}

// StandingIn returns this process's, as a rank of a job that Join gave.
func StandingIn(job Job, environ []string) Standing {
	standing := Standing{job.Rank(), job.Size(), os.Getpid()}
	switch job := job.(type) {
	case alone:
	case *launched:
		standing.Launcher = job.socket.launcherPID
	default:
		o, _ := findOrigin(environ)
		standing.Launcher = o.process().PID
	}
	return standing
}

// StandingBeside is StandingIn for another library's ranks, which may be only some of those that were started.
// Their own numbers serve where no launcher shows.
func StandingBeside(environ []string, rank, size int) Standing {
	o, found := findOrigin(environ)
	if !found && size == 1 {
		return Standing{rank, size, os.Getpid()}
	} else if !found {
		return Standing{rank, size, os.Getppid()}
	}
	standing := Standing{o.rankNumber(), o.ranks(), o.process().PID}
	if o.launcher == ownLauncher {
		ancestors := proc.Self().Ancestors()
		outside := func(p proc.Process) bool { return o.stamp(p.Environ()) != o.stamp(environ) }
		if index := slices.IndexFunc(ancestors, outside); index >= 0 {
			standing.Launcher = ancestors[index].PID
		}
	}
	if standing.Rank < 0 || standing.Size >= 0 && standing.Size < size { // that launcher has started something else
		standing.Rank, standing.Size = rank, size
	}
	standing.Size = max(standing.Size, 0)
	return standing
}

// rankNumber returns the rank that the environment gives, or -1.
func (o origin) rankNumber() int {
	switch o.launcher {
	case ownLauncher:
		return count(o.environ, settings.RankName)
	case slurm:
		return count(o.environ, "SLURM_PROCID")
	}
	return count(o.environ, o.rank)
}
