package launch

import (
	"context"
	"io"
	"net/netip"
	"sync/atomic"
	"time"

	"pmr/core/launch/hosts"
	"pmr/core/launch/internal/host"
	"pmr/core/launch/internal/link"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/round"
	"pmr/core/launch/internal/slurm"
	"pmr/core/launch/internal/starter"
)

// stage is how far a host has got.
type stage int

const (
	starting stage = iota
	ready          // it has checked its part
	idle           // its ranks have exited
	cleared        // nothing but output is left of them
	done           // its link has nothing more to carry, or is lost
)

// site is one host, as the coordinator sees it.
type site struct {
	hosts.Share
	index int
	stage stage

	host      *host.Host // if it is local
	link      *link.Link // or else, once its agent has greeted
	agent     int        // its index among the agents
	addresses []netip.AddrPort
	leasedAt  atomic.Pointer[time.Time] // when its agent's lease was last granted
}

// tell never blocks. A host that is not there misses the message.
func (s *site) tell(order any) {
	if s.host != nil {
		s.host.Tell(order)
	} else if s.link != nil {
		s.link.Send(order)
	}
}

func (s *site) close() {
	if s.host != nil {
		s.host.Close()
	} else if s.link != nil {
		s.link.Close()
	}
}

func (j *job) tellAll(order any) {
	for _, s := range j.sites {
		s.tell(order)
	}
}

func (j *job) advance(s *site, to stage) {
	for s.stage < to {
		s.stage++
		j.reached[s.stage]++
	}
}

func (j *job) all(reached stage) bool { return j.reached[reached] == len(j.sites) }

// written reports whether all the output is.
func (j *job) written() bool { return j.all(done) && j.drainedLinks == len(j.agents) }

// locate adds the host to a failure there, unless the job has only the launcher's.
func (j *job) locate(s *site, failed *message.Failure) *Failure {
	if len(j.sites) == 1 && s.Local {
		return failure(failed.Status, "%s", failed.Message)
	}
	return failure(failed.Status, "host %s: %s", s.Host, failed.Message)
}

// laggard names a host that is not ready, for the end of a message.
func (j *job) laggard() string {
	for _, s := range j.sites {
		if s.stage < ready {
			return "; the agent on " + s.Host + " had not answered"
		}
	}
	return ""
}

// place makes the sites and the ranks.
func (j *job) place() {
	shares := j.options.Hosts
	if len(shares) == 0 {
		shares = []hosts.Share{{Local: true, Ranks: make([]int, j.options.Ranks)}}
		for number := range shares[0].Ranks {
			shares[0].Ranks[number] = number
		}
	}
	j.ranks = make([]rank, j.options.Ranks)
	var tallied []round.Host
	for index, share := range shares {
		s := &site{Share: share, index: index}
		if j.sites = append(j.sites, s); !s.Local {
			s.agent, j.agents = len(j.agents), append(j.agents, s)
		}
		for _, number := range share.Ranks {
			j.ranks[number] = rank{number: number, site: s}
		}
		tallied = append(tallied, round.Host{Ranks: s.Ranks, Tell: s.tell, Direct: s.Local || depth(s.agent) == 0})
	}
	j.tally = round.NewTally(j.options.Ranks, tallied)
}

// prepare has every host check its part, this one first.
func (j *job) prepare(ctx context.Context, start starter.Func) *Failure {
	// Another host may have a program that this one lacks.
	program, missing := host.FindProgram(j.options.Command[0], j.options.Environ)
	part := message.Job{
		Command: j.options.Command, Program: program, Size: j.options.Ranks, Environ: j.options.Environ,
		Unbound: j.options.Unbound, CPUsPerRank: j.options.CPUsPerRank, Terminal: j.sinks.Terminal,
		Survive: j.options.Survive, KillAfter: j.options.KillAfter, Tools: toolsOf(j.options.Recorders),
		Replies: j.options.Reply != nil, Acquiring: j.acquiring,
	}
	if j.options.Slurm && len(j.agents) > 0 {
		part.Environ = slurm.WithoutTask(part.Environ)
	}
	localRanks := 0
	for _, s := range j.sites {
		if !s.Local {
			continue
		}
		failed := missing
		if failed == nil {
			failed = j.prepareLocal(s, part)
		}
		if failed != nil {
			return j.locate(s, failed)
		}
		localRanks += len(s.Ranks)
	}
	if len(j.agents) == 0 {
		return nil
	}
	if failed := host.CheckDescriptors(localRanks, len(j.agents)); failed != nil {
		return failure(failed.Status, "%s", failed.Message)
	}
	return j.startAgents(ctx, start, part)
}

func (j *job) prepareLocal(s *site, part message.Job) (failed *message.Failure) {
	part.Ranks, part.CPUs, part.Debugged = s.Ranks, j.options.CPUs, j.debugged(s)
	s.host, failed = host.Prepare(part, host.Wiring{
		Report: func(m any) { j.post(func() { j.handle(s, m) }) },
		Stdin:  j.options.Stdin,
		Output: func(_ int, stderr bool) io.WriteCloser { return j.sinks.Source(stderr) },
		Reply:  j.options.Reply,
	})
	j.advance(s, ready)
	return failed
}

// start starts the ranks, now that all hosts are ready.
func (j *job) start(ctx context.Context) {
	for _, s := range j.sites {
		s.tell(message.Start{Parent: j.parentOf(s)})
	}
	if first := j.ranks[0].site; !first.Local {
		j.feed(ctx, first)
	}
}
