package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The values of Yama's ptrace_scope under which a process cannot let others trace it.
const (
	ScopeAdmin  = 2
	ScopeNobody = 3
)

// TracingBan returns ScopeAdmin or ScopeNobody if Yama keeps this user from tracing even a process
// that consents, and otherwise 0.
func TracingBan() int {
	var capabilities [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0])
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	scope, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if scope == ScopeNobody || scope == ScopeAdmin && capabilities[0].Effective&(1<<unix.CAP_SYS_PTRACE) == 0 {
		return scope
	}
	return 0
}

// Traced reports whether a debugger is attached to the process.
func (p Process) Traced() bool {
	_, rest, found := strings.Cut(string(p.read("status")), "\nTracerPid:\t")
	return found && !strings.HasPrefix(rest, "0")
}

// KeptByTracer reports whether this very process has ended, and its parent is not told. That lasts
// until its debugger looks, which gdb does not do at its prompt.
func (p Process) KeptByTracer() bool {
	if now, state := Inspect(p.PID); now != p || state.Alive || !p.Traced() {
		return false
	}
	return !anyThread(p.PID, func(s State) bool { return s.Alive })
}

// Executable returns the path of the process's program, which for a script is its interpreter.
func (p Process) Executable() string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.PID))
	return path
}
