package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"pmr/core/internal/live"
	"pmr/core/internal/settings"
	"pmr/core/launch/internal/link"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/output"
	"pmr/core/launch/internal/slurm"
	"pmr/core/launch/internal/starter"
	"pmr/core/records"
)

// lease is how long an agent may run on unheard in a job that survives. The rest of the patience is
// for its ranks to die, and for the announcement.
func (j *job) lease() time.Duration { return j.patience * 8 / 10 }

// leaseLeft is how long a lost host's ranks may yet run. A link may break at one end only.
func (j *job) leaseLeft(s *site) time.Duration {
	from := j.resumedAt
	if granted := s.leasedAt.Load(); granted != nil && granted.After(from) {
		from = *granted
	}
	return time.Until(from.Add(j.lease() + j.patience/10))
}

// team is the coordinator as a starter sees it. Its methods run on the starter's goroutines.
type team struct {
	job   *job
	order message.Prepare // but for what differs between hosts
}

func (j *job) startAgents(ctx context.Context, start starter.Func, part message.Job) *Failure {
	directory, err := os.Getwd()
	if err != nil {
		return failure(StatusFailed, "cannot tell the other hosts the working directory: %v", err)
	}
	plan := starter.Plan{
		Pmr: j.options.RemotePmr, Release: Version, Environ: j.options.Environ, SSHCommand: j.options.SSHCommand,
		Timeout: cmp.Or(j.options.StartTimeout, DefaultStartTimeout), Silence: j.patience, Survive: j.options.Survive,
	}
	if plan.Pmr == "" {
		if plan.Pmr, err = os.Executable(); err != nil {
			return failure(StatusFailed, "cannot find this program's own path: %v; give pmr's with --remote-pmr", err)
		}
	}
	for _, s := range j.agents {
		plan.Hosts = append(plan.Hosts, s.Host)
	}
	j.secret, part.Environ = rand.Text(), j.options.travelling()
	t := team{j, message.Prepare{Job: part, Directory: directory, Path: settings.Lookup(j.options.Environ, "PATH"), Slurm: j.options.Slurm}}
	if t.order.Silence = j.patience; j.options.Survive {
		t.order.Lease = j.lease()
	}
	j.workers.Go(func() { start(ctx, plan, t) })
	return nil
}

// travelling returns the variables that go over the links. Under Slurm, srun takes the rest.
func (o Options) travelling() (environ []string) {
	for _, entry := range o.Environ {
		name, _, _ := strings.Cut(entry, "=")
		family, _, found := strings.Cut(name, "_")
		ours := found && (family == "PMR" || family == "SHMEM" || family == "SMA")
		if (ours || slices.Contains(o.Export, name)) && !settings.SetByLauncher(name) {
			environ = append(environ, entry)
		}
	}
	if o.Slurm {
		environ = append(environ, slurm.Job(o.Environ)...)
	}
	return environ
}

func (t team) Serve(agent int, conn io.ReadWriteCloser, isReady func()) error {
	j, s, order := t.job, t.job.agents[agent], t.order
	l := link.New(conn, link.Config{
		Patience: j.patience, Meter: &j.meter,
		Accept: j.destination,
	})
	if order.Job.Ranks, order.Job.Debugged = s.Ranks, j.debugged(s); hasChildren(agent, len(j.agents)) {
		order.Secret = j.secret
	}
	l.Send(order)
	j.post(func() { s.link = l })
	defer func() {
		go func() { // nobody waits for this, as the reader of the output may never come
			l.Drain()
			j.post(func() { j.drainedLinks++ })
		}()
	}()
	isReady = sync.OnceFunc(isReady)
	for finished := false; ; {
		received, err := l.Receive()
		if err == nil && !j.couldSend(s, received) {
			err = l.Reject()
		}
		if err != nil && finished {
			return nil
		} else if err != nil {
			return err
		}
		if _, asks := received.(message.Lease); asks {
			s.leasedAt.Store(new(time.Now()))
			l.Send(received)
			continue
		}
		j.post(func() { j.handle(s, received) })
		switch received.(type) {
		case message.Ready:
			isReady()
		case message.Done:
			finished = true
			l.Close()
		}
	}
}

// destination returns the writer for a stream from an agent.
func (j *job) destination(stream int) io.WriteCloser {
	if rank, replies := message.Replier(stream); replies && j.options.Reply != nil {
		return j.options.Reply(rank)
	}
	return j.sinks.Source(message.IsStderr(stream))
}

// couldSend checks the numbers that the coordinator indexes with. Stray text on a link can change them.
func (j *job) couldSend(s *site, received any) bool {
	has := func(rank int) bool {
		_, found := slices.BinarySearch(s.Ranks, rank)
		return found
	}
	switch m := received.(type) {
	case message.Blames:
		return has(m.Rank) && !slices.ContainsFunc(m.Blamed, func(rank int) bool { return rank < 0 || rank >= len(j.ranks) })
	case message.Processes:
		return !slices.ContainsFunc(m.List, func(p message.Process) bool { return !has(p.Rank) })
	case message.Held:
		return has(m.Rank)
	case message.Abort:
		return has(m.Rank)
	case message.Stopped:
		return has(m.Rank)
	case message.Exited:
		return has(m.Rank)
	case message.Death:
		return has(m.Rank)
	case message.Suspicion:
		return has(m.Rank) && m.Suspect >= 0 && m.Suspect < len(j.ranks) && m.Suspect != m.Rank
	case message.Present:
		return has(m.Rank)
	case message.Closed:
		return has(m.Rank)
	case message.Records:
		return j.options.Recorders != nil && !slices.ContainsFunc(m.Ranks, func(r records.Rank) bool { return !has(r.Number) })
	case message.Answers:
		return !slices.ContainsFunc(m.Ranks, func(r live.Rank) bool { return !has(r.Number) })
	case message.Batch:
		return len(m.Blobs) == len(s.Ranks)
	}
	return true
}

func (t team) Lose(agent int, why string) {
	j, s := t.job, t.job.agents[agent]
	j.post(func() {
		j.loseRecords(s)
		switch {
		case s.stage == done:
		case j.goesOn():
			j.loseHost(s, why)
			j.acquire()
		default:
			j.giveUp(failure(StatusFailed, "%s", why))
		}
		j.advance(s, done)
	})
}

// abandonAgents hangs up on the hosts that are not yet cleared, whose agents then kill what is left.
func (j *job) abandonAgents() {
	for _, s := range j.agents {
		if s.stage < cleared {
			j.abandoned = s
			j.loseRecords(s)
			s.close()
			j.advance(s, done)
		}
	}
}

func (j *job) pauseLinks(on bool) {
	if !on {
		j.resumedAt = time.Now()
	}
	for _, s := range j.agents {
		if s.link != nil {
			s.link.Pause(on)
		}
	}
}

// feed copies stdin to rank 0 on another host, as far ahead as the link allows.
func (j *job) feed(ctx context.Context, s *site) {
	outlet := s.link.Outlet(message.Input)
	_, _ = outlet.Write(nil) // so that its end is told
	if j.options.Stdin == nil {
		_ = outlet.Close()
		return
	}
	stdin, err := output.ReadInput(j.options.Stdin)
	if err != nil {
		j.giveUp(failure(StatusFailed, "cannot pass stdin on to rank 0: %v", err))
		return
	}
	context.AfterFunc(ctx, func() { _ = stdin.Close() })
	j.workers.Go(func() {
		_, _ = io.Copy(outlet, stdin)
		_ = outlet.Close()
	})
}
