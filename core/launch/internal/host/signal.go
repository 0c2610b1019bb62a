package host

import (
	"syscall"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
)

// signalGroups signals each running rank's group, and its program if a wrapper such as gdb put
// that into another.
func (h *Host) signalGroups(signal syscall.Signal) {
	for _, r := range h.ranks {
		if r.exited {
			continue // its number may be another process's by now
		}
		if holder, alive := r.holder(); alive {
			if group, err := unix.Getpgid(holder.PID); err == nil && group != r.pid {
				_ = unix.Kill(holder.PID, signal)
			}
		}
		_ = unix.Kill(-r.pid, signal)
		if signal == unix.SIGKILL {
			_ = unix.Kill(r.pid, signal) // even if it has changed its group
			h.confirmKill(r)
		}
	}
}

// signalPrograms signals each rank's program alone: the one that joined, or else the one started.
func (h *Host) signalPrograms(signal syscall.Signal) {
	for _, r := range h.ranks {
		if holder, alive := r.holder(); alive {
			_ = unix.Kill(holder.PID, signal)
		} else if !r.exited {
			_ = unix.Kill(r.pid, signal)
		}
	}
}

// killStrayHolder ends a program that joined, and whose wrapper did not wait for it.
func (h *Host) killStrayHolder(r *rank) {
	if r.member == nil || !r.member.connected() {
		return
	}
	if holder, alive := r.holder(); alive {
		_ = unix.Kill(holder.PID, unix.SIGKILL)
		h.report(message.Stray{Rank: r.number, PID: holder.PID})
	}
}

// holder returns the last process to join as this rank, and whether it still runs.
func (r *rank) holder() (proc.Process, bool) {
	if len(r.holders) == 0 {
		return proc.Process{}, false
	}
	last := r.holders[len(r.holders)-1]
	return last, last.Alive()
}
