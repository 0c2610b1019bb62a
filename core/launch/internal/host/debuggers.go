package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
)

// describe notes the process that a debugger should now take for the rank. One that has already
// ended keeps the last program's name.
func (r *rank) describe(p proc.Process) message.Process {
	r.described = message.Process{Rank: r.number, PID: p.PID, Program: cmp.Or(p.Executable(), r.described.Program)}
	return r.described
}

// reportStarted names the processes that were started.
func (h *Host) reportStarted() {
	program, _ := filepath.Abs(h.job.Program)
	var started message.Processes
	for _, r := range h.ranks {
		r.described.Program = program
		started.List = append(started.List, r.describe(proc.Process{PID: r.pid}))
	}
	h.report(started)
}

// reportJoined names a wrapper's program in the wrapper's place.
func (h *Host) reportJoined(m *member) {
	if before := m.rank.described; !m.hidden() && m.rank.describe(m.process) != before {
		h.report(message.Processes{List: []message.Process{m.rank.described}})
	}
}

// confirmKill sees a killed rank to its end, even if a debugger keeps the news to itself.
func (h *Host) confirmKill(r *rank) {
	time.AfterFunc(DeathTime, func() {
		h.post(func() {
			if r.settled {
				return
			}
			if started, _ := proc.Inspect(r.pid); !r.exited && started.KeptByTracer() {
				r.stopWatching()
				h.exited(r, syscall.WaitStatus(unix.SIGKILL))
			}
			for _, m := range slices.Clone(r.unjudged) {
				if !m.gone && m.process.KeptByTracer() {
					h.programEnded(m)
				}
			}
			h.confirmKill(r)
		})
	})
}
