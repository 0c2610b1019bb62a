package host

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"pmr/core/internal/proc"
	"pmr/core/internal/settings"
	"pmr/core/launch/internal/message"
)

// No event tells that a debugger has attached, so each held rank is looked at in turn. gdb stays
// attached for longer than a few turns, even in a script.
const (
	turnTime       = 10 * time.Millisecond
	longestLookGap = time.Second
)

// holds keeps ranks waiting for a debugger. As it is loaded, libpmr connects to the address in
// PMR_HOLD, and goes on when this end hangs up.
type holds struct {
	address  string
	needRoot bool
	ctx      context.Context // ends once nobody is to be held
	lift     func()
	acquired chan struct{} // closed once no parallel debugger is waited for
}

// openHolds does nothing in a job without debuggers.
func (h *Host) openHolds() *message.Failure {
	h.holds.ctx, h.holds.lift = context.WithCancel(h.ctx)
	if h.holds.acquired = make(chan struct{}); !h.job.Acquiring {
		close(h.holds.acquired)
	}
	if len(h.job.Debugged) == 0 && !h.job.Acquiring {
		return nil
	}
	ban := proc.TracingBan()
	if ban == proc.ScopeNobody {
		return message.Fail(message.StatusFailed, "no debugger can attach to a rank, since kernel.yama.ptrace_scope is 3; "+
			"only a reboot with a lower value changes that")
	}
	h.holds.address, h.holds.needRoot = h.server.address+"-hold", ban == proc.ScopeAdmin
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + h.holds.address})
	if err != nil {
		return message.Fail(message.StatusFailed, "cannot open the socket that holds ranks for a debugger: %v", err)
	}
	context.AfterFunc(h.ctx, func() { _ = listener.Close() })
	h.workers.Go(func() { h.acceptHolds(listener) })
	return nil
}

func (h *Host) isDebugged(number int) bool {
	_, found := slices.BinarySearch(h.job.Debugged, number)
	return found
}

// holdEnviron returns what a rank needs in order to be held, if it is to be.
func (h *Host) holdEnviron(number int) []string {
	if h.job.Acquiring || h.isDebugged(number) {
		return []string{settings.HoldName + "=" + h.holds.address}
	}
	return nil
}

func (h *Host) acceptHolds(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			h.post(func() {
				h.giveUp(message.Fail(message.StatusFailed, "cannot hold a rank for a debugger: %v; check `ulimit -n`", err))
			})
			return
		}
		if pid, ours := sameUser(conn); ours {
			h.post(func() { h.hold(conn, pid) })
		} else {
			_ = conn.Close()
		}
	}
}

func (h *Host) hold(conn *net.UnixConn, pid int) {
	program, _ := proc.Inspect(pid)
	r := h.rankOf(program)
	if r == nil || h.holds.ctx.Err() != nil {
		_ = conn.Close()
		return
	}
	h.report(message.Held{Process: r.describe(program), Script: gdbScript(program), NeedsRoot: h.holds.needRoot})
	h.workers.Go(func() {
		defer func() { _ = conn.Close() }()
		select {
		case <-h.holds.ctx.Done():
		case <-h.holds.acquired:
		}
		if h.isDebugged(r.number) {
			h.awaitTracer(program)
		}
	})
}

// gdbScript finds the one that belongs to the program's libpmr. Its path is to be shown in a terminal.
func gdbScript(program proc.Process) string {
	path := filepath.Join(filepath.Dir(program.Library("libpmr")), "pmr", "backtraces.py")
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return ""
	}
	return path
}

func (h *Host) awaitTracer(program proc.Process) {
	ticker := time.NewTicker(min(time.Duration(len(h.job.Debugged))*turnTime, longestLookGap))
	defer ticker.Stop()
	for !program.Traced() && program.Alive() {
		select {
		case <-h.holds.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// rankOf returns the rank whose program a process is. A program's own children have none.
func (h *Host) rankOf(program proc.Process) *rank {
	line := append([]proc.Process{program}, program.Ancestors()...)
	for height, p := range line {
		index := slices.IndexFunc(h.ranks, func(r *rank) bool { return r.pid == p.PID && !r.exited })
		if index >= 0 && proc.CheckParents(line[1:height+1]) == nil {
			return h.ranks[index]
		}
	}
	return nil
}
