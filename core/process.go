package core

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider/mpi"
	"pmr/core/internal/transfer"
)

// Process is all that a program has open. The zero value is ready, as is one after Finalize.
type Process struct {
	initMu sync.Mutex // lets one thread at a time join the world

	mu      sync.Mutex
	session *session
	world   *Comm

	pairs    pairs
	presence presence
}

// Init joins the job that environ describes, or returns the world that was joined before.
func (p *Process) Init(caller Caller, environ []string) (*Comm, error) {
	for !p.initMu.TryLock() { // another thread may be waiting for the other ranks
		if caller.Interrupts() {
			return nil, fault.New(fault.Interrupted, "interrupted while waiting for another init")
		}
		time.Sleep(100 * time.Microsecond)
	}
	defer p.initMu.Unlock()
	p.mu.Lock()
	world := p.world
	p.mu.Unlock()
	if world != nil && !world.freed.Load() {
		return world, nil
	}
	defer boot.Rest()
	job, err := boot.Join(environ)
	if err != nil {
		return nil, err
	}
	if world, err = p.join(caller, environ, job, nil); err == nil {
		p.mu.Lock()
		p.world = world
		p.mu.Unlock()
	}
	return world, err
}

// CommFromHost makes a communicator of another library's ranks.
func (p *Process) CommFromHost(caller Caller, environ []string, host Host) (comm *Comm, err error) {
	p.mu.Lock()
	joined := p.world != nil
	p.mu.Unlock()
	warning := ""
	if host.Size() == 1 && !joined {
		if warning, err = boot.JudgeLoneMPI(environ); err != nil {
			host.Release()
			return nil, err
		}
	}
	if comm, err = p.join(caller, environ, boot.FromHost(host), host); err == nil && warning != "" {
		comm.session.warn(warning)
	}
	return comm, err
}

// join takes the job over. If it fails, it leaves the process as it found it. host may be nil.
func (p *Process) join(caller Caller, environ []string, job boot.Job, host Host) (comm *Comm, err error) {
	p.mu.Lock()
	if p.session == nil {
		if p.session, err = openSession(environ); err == nil {
			p.session.standing = p.presence.show(func() boot.Standing {
				if host == nil {
					return boot.StandingIn(job, environ)
				}
				return boot.StandingBeside(environ, job.Rank(), job.Size())
			})
		}
	}
	s := p.session
	if err == nil {
		s.joining++
	}
	p.mu.Unlock()
	if err != nil {
		job.Close()
		return nil, err
	}

	if comm, err = s.newComm(caller, job, host); err != nil {
		job.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.joining--; err != nil && s.joining == 0 && len(s.allComms()) == 0 {
		_ = p.finalizeLocked(caller) // nothing was posted
	}
	return comm, err
}

func (s *session) allComms() []*Comm {
	return commsInOrder(func(c *Comm) bool { return c.session == s })
}

// commsInOrder lists them as all their ranks do, since freeing one may wait for those.
func commsInOrder(chosen func(*Comm) bool) []*Comm {
	comms := all(chosen)
	slices.SortFunc(comms, func(a, b *Comm) int { return cmp.Compare(a.context, b.context) })
	return comms
}

// Finalize delivers what was posted, and frees everything.
func (p *Process) Finalize(caller Caller) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil && p.session.joining > 0 {
		return fault.New(fault.State, "an init is still waiting for the other ranks; let it finish before finalize")
	}
	return p.finalizeLocked(caller)
}

// FinalizeBorrowers frees the communicators whose data another library carries, as that one ends.
func (p *Process) FinalizeBorrowers(caller Caller) error {
	finalizing.Add(1)
	defer finalizing.Add(-1)
	hadPairs, err := p.closePairs(caller)
	for _, comm := range commsInOrder(func(c *Comm) bool { return c.borrowed != nil }) {
		err = cmp.Or(err, unlessFreed(comm.Free(caller)))
	}
	if mpi.Finish(); hadPairs {
		err = cmp.Or(err, p.finalizeIfUnused(caller))
	}
	return err
}

func (p *Process) finalizeLocked(caller Caller) (err error) {
	finalizing.Add(1)
	defer finalizing.Add(-1)
	defer p.presence.hide()
	s := p.session
	if s == nil {
		return nil
	}
	for _, comm := range s.allComms() {
		err = cmp.Or(err, unlessFreed(comm.Free(caller)))
	}
	// With the connections gone, an error means only that another thread was first.
	for _, window := range all(func(w *Window) bool { return w.connection.comm.session == s }) {
		_ = window.Free(caller)
	}
	for _, exchange := range all(func(e *Exchange) bool { return e.process == p }) {
		_ = exchange.Free(caller)
	}
	s.endpoint.Close(caller)
	s.retired.sweep(caller)
	p.session, p.world = nil, nil
	return err
}

// DirectEntries returns the direct entries, which are 0 where they must not be used.
func (p *Process) DirectEntries() (entries Entries) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil && p.session.Direct && transfer.CanFence() {
		entries = direct.Addresses()
	}
	return entries
}

// LoadedLibrary reports, once, that a join has started a library which may have an exit handler.
func (p *Process) LoadedLibrary() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session != nil && p.session.loadedLibrary.Swap(false)
}
