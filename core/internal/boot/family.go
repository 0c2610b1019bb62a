package boot

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/hostmpi"
	"pmr/core/internal/boot/neighbours"
	"pmr/core/internal/control/gate"
	"pmr/core/internal/offheap"
	"pmr/core/internal/proc"
	"pmr/core/internal/settings"
)

// Every process that a rank starts inherits its variables, and other launchers serve whichever asks.
// So the processes settle among themselves which of them is the rank.

// holderMark names a mapping by which descendants know the process that holds or held a rank.
const holderMark = "pmr-rank"

func (o origin) descendsFromHolder() bool {
	return slices.ContainsFunc(o.line, func(p proc.Process) bool { return slices.Contains(p.Memfds(), holderMark) })
}

// checkParents fails if an ancestor may yet want the rank.
func (o origin) checkParents() error {
	if err := proc.CheckParents(o.line); err != nil {
		return err
	}
	for _, parent := range o.line[:max(len(o.line)-1, 0)] {
		// A preloaded profiler brings MPI into every shell.
		if len(hostmpi.Libraries(parent)) > 0 && settings.Lookup(parent.Environ(), "LD_PRELOAD") == "" {
			return fmt.Errorf("this is a child of process %d, which has loaded MPI, and a child never takes its parent's "+
				"rank; start it with `pmr run -n 1` for a job of its own, or by exec if the parent is only a wrapper", parent.PID)
		}
	}
	return nil
}

// holdRank makes this process the rank, until it ends.
func holdRank(seat string) error {
	claim := neighbours.Meet(seat)
	if holder, taken := claim.Leader(); taken {
		claim.Leave()
		return fmt.Errorf("process %d holds this rank already; %s", holder, oneProgram)
	}
	if err := mark(holderMark); err != nil {
		claim.Leave()
		return err
	}
	if claim.Leads() {
		gate.KeepFromChildren(claim.Descriptor())
	}
	return nil
}

// mark puts a name in this process's /proc/PID/maps for good. It needs no descriptor, and no child has it.
func mark(name string) error {
	mapping, fd, err := offheap.Shared(name, 1)
	if err != nil {
		return err
	}
	_ = unix.Madvise(offheap.Bytes(mapping.Address, mapping.Bytes), unix.MADV_DONTFORK)
	return unix.Close(fd)
}
