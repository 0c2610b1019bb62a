package boot

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pmr/core/internal/fault"
	"pmr/core/internal/proc"
)

// If a rank ends without joining, other launchers let the rest wait in their fence for ever.
// So a rank that waits there counts the launcher's children on its host.

// openMPIDaemons start Open MPI's ranks. Debian adds ".openmpi" to some.
var openMPIDaemons = []string{"mpirun", "mpiexec", "orterun", "orted", "prterun", "prte", "prted"}

// localRanks returns how many ranks the launcher starts on this host, or 0 if that is unknown.
// It lists them if it can, and names the variable that holds each one's rank.
func (o origin) localRanks(daemon string) (expected int, ranks []int, rankName string) {
	switch stem, _, _ := strings.Cut(daemon, "."); {
	case daemon == slurm.daemon:
		for word := range strings.SplitSeq(o.get("SLURM_GTIDS"), ",") {
			if rank, err := strconv.Atoi(word); err == nil {
				ranks = append(ranks, rank)
			}
		}
		return len(ranks), ranks, "SLURM_PROCID"
	case daemon == pmiLauncher.daemon:
		expected = count(o.environ, "MPI_LOCALNRANKS")
	case o.launcher == openMPI && slices.Contains(openMPIDaemons, stem):
		expected = count(o.environ, "OMPI_COMM_WORLD_LOCAL_SIZE")
	}
	if expected == o.ranks() {
		for rank := range expected {
			ranks = append(ranks, rank)
		}
	}
	return expected, ranks, o.rank
}

// absentRanks returns how many ranks are missing from this host, and which if that can be told.
func (o origin) absentRanks() (ranks []int, missing int) {
	daemon := o.process().Name()
	expected, ranks, rankName := o.localRanks(daemon)
	var children []proc.Process // none if the kernel does not list them
	for _, child := range o.process().Children() {
		switch child.Name() {
		case daemon: // the launcher is still starting ranks
			return nil, 0
		case "ssh", "srun": // its way to other hosts
		default:
			children = append(children, child)
		}
	}
	if missing = expected - len(children); len(children) == 0 || missing <= 0 {
		return nil, 0
	}
	for _, child := range children {
		present := count(child.Environ(), rankName)
		ranks = slices.DeleteFunc(ranks, func(rank int) bool { return rank == present })
	}
	if len(ranks) != missing {
		return nil, missing
	}
	return ranks, missing
}

// sighting is how often in a row so many ranks were missing.
type sighting struct{ missing, times int }

// checkNeighbours fails if a fence waits for a rank that has ended. That must be seen for a while:
// the launcher may be between two starts, and a rank may get through the fence and end before this one.
func (l *link) checkNeighbours(seen *sighting) error {
	if !l.fencing.Load() {
		*seen = sighting{}
		return nil
	}
	ranks, missing := l.absent()
	// Ranks that give up for this same reason make the count grow.
	if missing == 0 || missing < seen.missing {
		seen.times = 0
	}
	if seen.missing, seen.times = missing, seen.times+min(missing, 1); seen.times < 3 {
		return nil
	}
	who := "a rank on this host"
	if len(ranks) > 0 {
		who = fmt.Sprint("rank ", ranks[0])
	}
	err := l.fail(fault.PeerFailed, "%s ended without joining the job; every rank must call init, and equally often", who)
	err.Ranks = ranks
	return err
}
