package launch

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/kballard/go-shellquote"

	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/starter"
)

// Debugger is a job's way to a parallel debugger, which may stop this process in Spawned and Aborting.
type Debugger interface {
	// Present reports whether one is attached to this process.
	Present() bool
	// Describe says which process a rank is. It is called again if that changes.
	Describe(rank int, host, program string, pid int)
	// Spawned says that the ranks are described. None has returned from init.
	Spawned()
	// Aborting says why the job is about to be ended. Its ranks are stopped.
	Aborting(reason string)
}

// acquisition is how far a Debugger has got to know the ranks.
type acquisition struct {
	ownHost   string
	acquiring bool // all ranks are held for it
	// The lowest ranks that are not yet described, and not yet held. One that has exited counts as both.
	undescribed, unheld int
	told                bool // of Spawned
	outdated            bool // some description has changed since then
	telling             bool
	warned              bool // the agents expect this process to be stopped
}

// debugged returns those of a host's ranks that are each to wait for a debugger.
func (j *job) debugged(s *site) (ranks []int) {
	for _, number := range s.Ranks {
		if j.ranks[number].debugged {
			ranks = append(ranks, number)
		}
	}
	return ranks
}

func (j *job) prepareDebugging() {
	for _, number := range j.options.Debug {
		j.ranks[number].debugged = true
	}
	j.ownHost, _ = os.Hostname()
	j.acquiring = j.options.Debugger != nil && j.options.Debugger.Present()
}

// describe notes which processes some ranks are.
func (j *job) describe(processes ...message.Process) {
	for _, p := range processes {
		r := &j.ranks[p.Rank]
		if r.process == p {
			continue
		}
		if r.process, j.outdated = p, true; j.options.Debugger != nil {
			j.options.Debugger.Describe(p.Rank, j.hostName(r.site), p.Program, p.PID)
		}
	}
}

func (j *job) hostName(s *site) string {
	if s.Local {
		return j.ownHost
	}
	return s.Host
}

// held tells the user how to attach to a rank that waits for it.
func (j *job) held(m message.Held) {
	r := &j.ranks[m.Rank]
	j.describe(m.Process)
	if r.held = true; !r.debugged || j.ending || j.request != 0 {
		return
	}
	j.sinks.Say(fmt.Sprintf("rank %d on %s is held; attach with: %s", r.number, j.hostName(r.site), j.attachCommand(r.site, m)))
}

func (j *job) attachCommand(s *site, m message.Held) string {
	command := []string{"gdb", "-p", strconv.Itoa(m.PID)}
	if m.Script != "" {
		command = append(command, "-x", m.Script)
	}
	if m.NeedsRoot {
		command = slices.Insert(command, 0, "sudo")
	}
	switch {
	case s.Local:
	case j.options.Slurm:
		command = starter.InSrun(j.options.Environ, s.Host, command)
	default:
		command = starter.InSSH(j.options.SSHCommand, s.Host, command)
	}
	return shellquote.Join(command...)
}

// explainUnheld is for a rank that has exited.
func (j *job) explainUnheld(r *rank) {
	if r.debugged && !r.held && !j.ending && j.request == 0 {
		j.sinks.Say(j.name(r) + " was not held: it ended before it had loaded libpmr, or imported pmr")
	}
}

// acquire tells the debugger of the ranks once they have started. If the debugger started the job, the ranks
// go on when all are held, and it is first told again if wrappers have started other programs by then.
func (j *job) acquire() {
	if j.options.Debugger == nil || j.told && !j.acquiring || j.telling || j.ending {
		return
	}
	described := j.skip(&j.undescribed, func(r *rank) bool { return r.process.PID != 0 })
	held := j.skip(&j.unheld, func(r *rank) bool { return r.held })
	switch {
	case described && !j.told || held && j.outdated:
		j.tellSpawned()
	case held:
		j.acquiring = false
		j.tellAll(message.Acquired{})
	}
}

// skip moves next past the ranks that have passed a test or exited, and reports whether all have.
func (j *job) skip(next *int, passed func(*rank) bool) bool {
	for *next < len(j.ranks) && (j.ranks[*next].exited || passed(&j.ranks[*next])) {
		*next++
	}
	return *next == len(j.ranks)
}

func (j *job) tellSpawned() {
	tell := func() {
		j.told, j.outdated, j.telling = true, false, false
		j.options.Debugger.Spawned()
		j.expectStop(false)
		j.acquire()
	}
	if j.telling = true; j.expectStop(true) {
		j.tellAll(message.Signal{Receipt: j.expect(tell)}) // no signal, only its receipt
	} else {
		tell()
	}
}

// tellAborting is for a job whose ranks are stopped, and are about to be ended.
func (j *job) tellAborting() {
	if j.options.Debugger == nil {
		return
	}
	if j.ownFailure != nil {
		j.options.Debugger.Aborting(j.ownFailure.Message)
	} else if len(j.failed) > 0 {
		j.options.Debugger.Aborting(j.cause().failure.Message)
	}
	j.expectStop(false)
}

// expectStop warns the agents that a debugger may keep this process silent, or ends that. It reports
// whether they are warned. They have heard once they confirm a later message.
func (j *job) expectStop(on bool) bool {
	on = on && len(j.agents) > 0 && j.options.Debugger != nil && j.options.Debugger.Present()
	if on != j.warned {
		j.warned = on
		j.pauseLinks(on || j.suspending)
	}
	return on
}
