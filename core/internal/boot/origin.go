package boot

import (
	"slices"

	"pmr/core/internal/boot/pmi1"
	"pmr/core/internal/proc"
	"pmr/core/internal/settings"
)

// origin is how this process was started.
type origin struct {
	*launcher
	environ []string
	// line is the ancestors that belong to the same rank, the nearest first, and then the launcher.
	line []proc.Process
	// peers are the launchers whose variables were set at the same time, this one included.
	peers []*launcher
}

// Launched reports whether environ shows any launcher.
func Launched(environ []string) bool {
	_, found := findOrigin(environ)
	return found
}

// findOrigin finds the innermost launcher, or returns false if there is none. Variables of the
// outer ones are inherited, so it is the one whose variables the fewest ancestors have.
func findOrigin(environ []string) (origin, bool) {
	shown := slices.DeleteFunc(slices.Clone(launchers), func(l *launcher) bool { return l.sign(environ) == "" })
	if len(shown) == 0 {
		return origin{}, false
	}
	if len(shown) == 1 && shown[0] == ownLauncher { // it knows its ranks' families itself
		return origin{launcher: ownLauncher, environ: environ}, true
	}
	self := proc.Self()
	ancestors := self.Ancestors()
	// Two nested jobs of MPICH's can have equal variables, but the socket tells who made it.
	if server, err := pmi1.Server(count(environ, pmiSocketName)); err == nil {
		if index := slices.IndexFunc(ancestors, func(p proc.Process) bool { return p.PID == server }); index >= 0 {
			ancestors = ancestors[:index+1]
		}
	}
	// An MPI that starts alone sets PMIx's variables in its own process.
	started := self.Environ()
	if given := sharing(shown, environ, started); len(given) > 0 {
		shown = given
	}
	o := origin{environ: environ, peers: shown}
	for _, ancestor := range ancestors {
		o.line = append(o.line, ancestor)
		inherited := sharing(shown, environ, ancestor.Environ())
		if len(inherited) < len(shown) {
			o.peers = slices.DeleteFunc(shown, func(l *launcher) bool { return slices.Contains(inherited, l) })
			break
		}
	}
	// A launcher that starts ranks through a daemon carries its caller's variables along.
	daemon := o.process().Name()
	o.launcher = o.peers[max(0, slices.IndexFunc(o.peers, func(l *launcher) bool { return l.daemon != "" && l.daemon == daemon }))]
	return o, true
}

// sharing returns those launchers whose variables are equal in two environments.
func sharing(launchers []*launcher, one, other []string) []*launcher {
	return slices.DeleteFunc(slices.Clone(launchers), func(l *launcher) bool { return l.stamp(one) != l.stamp(other) })
}

// process returns the launcher's process on this host, which has no number if it is out of sight.
func (o origin) process() proc.Process {
	if len(o.line) == 0 {
		return proc.Process{}
	}
	return o.line[len(o.line)-1]
}

func (o origin) get(name string) string { return settings.Lookup(o.environ, name) }

// ranks returns the size of the job, or -1 if the environment does not give it.
func (o origin) ranks() int {
	if o.size == "" && slices.Contains(o.peers, pmiLauncher) {
		return count(o.environ, pmiLauncher.size)
	}
	return count(o.environ, o.size)
}

func (o origin) offersPMIx() bool {
	if o.launcher == slurm {
		return namesStep(o.environ, pmixJobName)
	}
	return o.launcher != pmiLauncher && slices.Contains(o.peers, pmixLauncher) && o.get(pmixJobName) != ""
}

func (o origin) offersPMI1() bool {
	if o.launcher == slurm && !namesStep(o.environ, "PMI_JOBID") {
		return false
	}
	return slices.Contains(o.peers, pmiLauncher) && o.get(pmiSocketName) != ""
}
