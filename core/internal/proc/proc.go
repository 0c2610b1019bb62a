// Package proc reads what /proc says of other processes. What cannot be read counts as absent.
package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Process identifies a process, even after its number is reused.
type Process struct {
	PID   int
	Start string // in clock ticks since boot
}

// State is what may change in a process's life.
type State struct {
	Parent  int
	Alive   bool
	Stopped bool // by a signal or a debugger
	Threads int
	Memory  bool   // which is the first thing that an ending process loses
	Name    string // of its program, cut to 15 bytes
}

// Inspect looks a process up. One that cannot be read has no start, and counts as dead.
func Inspect(pid int) (Process, State) {
	stat := Process{PID: pid}.read("stat")
	// The second field is the name, in brackets, and may itself hold spaces and brackets.
	nameEnd := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	const state, parent, threads, start, size = 0, 1, 17, 19, 20 // fields 3, 4, 20, 22 and 23 of proc(5)
	if nameEnd < 0 || len(fields) <= size {
		return Process{PID: pid}, State{}
	}
	parentPID, _ := strconv.Atoi(fields[parent])
	_, name, _ := strings.Cut(string(stat[:nameEnd]), "(")
	count, _ := strconv.Atoi(fields[threads])
	return Process{pid, fields[start]}, State{
		Parent: parentPID, Alive: fields[state] != "Z" && fields[state] != "X",
		Stopped: fields[state] == "T" || fields[state] == "t", Threads: count, Memory: fields[size] != "0", Name: name,
	}
}

// Self returns the calling process.
func Self() Process {
	self, _ := Inspect(os.Getpid())
	return self
}

func (p Process) read(file string) []byte {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID, file))
	return content
}

// Alive reports whether this very process still runs.
func (p Process) Alive() bool {
	now, state := Inspect(p.PID)
	return now == p && state.Alive
}

// HasMemory reports whether this very process has not begun to end.
func (p Process) HasMemory() bool {
	now, state := Inspect(p.PID)
	return now == p && state.Memory
}

// Exiting reports whether all of a process's threads have begun to end, which they do before its
// descriptors close. The first thread alone may have ended long ago.
func Exiting(pid int) bool {
	if process, state := Inspect(pid); process.Start == "" || state.Memory {
		return false
	}
	return !anyThread(pid, func(s State) bool { return s.Memory })
}

func anyThread(pid int, is func(State) bool) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if _, state := Inspect(id); is(state) {
			return true
		}
	}
	return false
}

// Gone reports whether all threads of this very process have ended; the first may do so before the others.
// A process that merely cannot be read is not gone.
func (p Process) Gone() bool {
	now, state := Inspect(p.PID)
	if now.Start == "" || p.Start == "" {
		return errors.Is(syscall.Kill(p.PID, 0), syscall.ESRCH)
	}
	return now != p || !state.Alive && state.Threads <= 1
}

// Kill sends SIGKILL to this very process, and never to a later one with its number.
func (p Process) Kill() {
	if p.PID <= 0 { // that would be a whole group
		return
	}
	// Where the kernel has pidfds, this holds on to the process that is then compared.
	if handle, err := os.FindProcess(p.PID); err == nil {
		if !p.Gone() {
			_ = handle.Kill()
		}
		_ = handle.Release()
	}
}

// Name returns the name of the process's program, cut to 15 bytes.
func (p Process) Name() string {
	_, state := Inspect(p.PID)
	return state.Name
}

// Network names the process's network namespace.
func (p Process) Network() string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", p.PID))
	return name
}

// Ancestors lists the process's parent, then that one's, and so on.
func (p Process) Ancestors() (ancestors []Process) {
	for _, state := Inspect(p.PID); state.Parent > 0; {
		p, state = Inspect(state.Parent)
		ancestors = append(ancestors, p)
	}
	return ancestors
}

// Children lists the live children of all the process's threads.
func (p Process) Children() (children []Process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.PID))
	for _, list := range lists {
		numbers, _ := os.ReadFile(list)
		for number := range strings.FieldsSeq(string(numbers)) {
			pid, _ := strconv.Atoi(number)
			// One that is hidden from this user has no start, and may well be alive.
			if child, state := Inspect(pid); state.Alive || child.Start == "" {
				children = append(children, child)
			}
		}
	}
	return children
}

// Environ returns the environment that the process's program started with.
func (p Process) Environ() []string {
	return strings.Split(string(p.read("environ")), "\x00")
}

// Mapping is a file in a process's memory.
type Mapping struct {
	Path string
	Code bool
}

// Mappings lists the files that the process has mapped.
func (p Process) Mappings() (mappings []Mapping) {
	for line := range strings.Lines(string(p.read("maps"))) {
		_, rest, _ := strings.Cut(line, " ")
		if start := strings.IndexByte(rest, '/'); start >= 0 {
			mappings = append(mappings, Mapping{strings.TrimSuffix(rest[start:], "\n"), strings.HasPrefix(rest, "r-x")})
		}
	}
	return mappings
}

// Library returns the path of a library whose code the process has mapped, or "". A debugger
// maps libraries as data. The stem is a name such as "libpmr".
func (p Process) Library(stem string) string {
	for _, mapping := range p.Mappings() {
		name := path.Base(mapping.Path)
		// auditwheel renames the libraries that it copies to STEM-HASH.so.
		if mapping.Code && (strings.HasPrefix(name, stem+".so") || strings.HasPrefix(name, stem+"-")) {
			return mapping.Path
		}
	}
	return ""
}

// UsesLibrary reports whether the process has loaded libpmr.
func (p Process) UsesLibrary() bool { return p.Library("libpmr") != "" }

// Memfds lists the names, which must have no spaces, of the memfds that the process has mapped.
func (p Process) Memfds() (names []string) {
	for _, mapping := range p.Mappings() {
		if rest, found := strings.CutPrefix(mapping.Path, "/memfd:"); found {
			name, _, _ := strings.Cut(rest, " ")
			names = append(names, name)
		}
	}
	return names
}

// CheckParents fails if one of a claimant's ancestors may yet want the rank for itself.
func CheckParents(ancestors []Process) error {
	for _, parent := range ancestors {
		if parent.UsesLibrary() {
			return fmt.Errorf("this is a child of process %d, which has loaded pmr and not yet called init, and a child never "+
				"takes its parent's rank; call init in the parent first, and the child is a job of one rank", parent.PID)
		}
	}
	return nil
}
