package core

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"pmr/core/internal/direct"
	"pmr/core/internal/mailbox"
	"pmr/core/internal/provider"
	"pmr/core/internal/transfer"
)

// helperRest keeps the helper away from a mailbox that its program is using. It outlasts the
// helper's patience, which would else take turns with the program for as long as messages flow.
const helperRest = time.Millisecond

// commMail is a communicator's part in tagged messages.
type commMail struct{ office atomic.Pointer[office] }

// office is a communicator's mailbox with its lock. It is made on first use, and outlasts the
// communicator until what was sent is delivered.
type office struct {
	named
	comm    *Comm
	context uint64
	state   *direct.Mailbox
	knocked atomic.Bool
	lively  atomic.Bool // worth a look at each poll of another wait

	guard transfer.Guard
	// The guard covers the rest.
	box        *mailbox.Box
	caller     Caller
	closed     bool
	knowsAll   bool  // there is a route to every rank that cannot knock
	unopened   []int // ranks that may send, and whose routes could not be opened
	calls      uint64
	receives   uint64
	helpedAt   time.Duration
	helpedCall uint64
}

func (*office) noun() string { return "request" }

func (c *Comm) mayUseMail(caller Caller) bool {
	return c.borrowed == nil || c.borrowed.Permits(caller.ID())
}

// attend advances the mailbox for a thread that waits for something else, or for the helper.
func (o *office) attend(caller Caller, thorough bool) bool {
	helps := caller.Token == 0
	if !o.guard.TryLock(caller, func(owned bool) bool { return !helps && !owned || thorough && o.needsHelp(helps) }) {
		return false
	}
	o.enter(caller)
	moved := o.box.Advance(nil)
	if o.closed && o.box.Delivered() {
		o.end()
		return true
	}
	o.leave(Caller{}, moved)
	return moved
}

// needsHelp reads only hints, since the owner may be running.
func (o *office) needsHelp(helper bool) bool {
	if helper {
		now := transfer.Now()
		if o.comm.session.endpoint.Host.Bell.Attended() || o.calls != o.helpedCall && now-o.helpedAt < helperRest {
			return false
		}
		o.helpedAt, o.helpedCall = now, o.calls
	}
	if o.closed || o.mustRevoke() || o.knocked.Load() || o.state.Wired || o.box.Restless() {
		return true
	}
	for carrier := range o.box.Carriers {
		if arrived, insists := carrier.(*transfer.Mailway).Beckons(); arrived && (insists || o.state.Receives > 0) {
			return true
		}
	}
	return false
}

// office returns the communicator's, which it may have to make.
func (c *Comm) office() (*office, error) {
	if o := c.mail.office.Load(); o != nil {
		return o, nil
	}
	c.connectMu.Lock()
	defer c.connectMu.Unlock()
	if c.freed.Load() {
		return nil, errFreed(c)
	}
	if o := c.mail.office.Load(); o != nil {
		return o, nil
	}
	m, o := &c.session.mail, &office{comm: c, context: provider.MailContext(c.context)}
	var err error
	if o.box, err = mailbox.New(m.pool, c.rank, c.size, o.dial); err != nil {
		return nil, c.wrap(err)
	}
	o.box.OnPause = func(rank int, imposed bool) { c.way(rank).Account().AddPause(imposed) }
	o.state = o.box.State
	o.state.Comm, o.state.Crowded, o.state.Wired = &c.state.Ownership, c.crowded, c.borrowed != nil
	o.guard.Protect(&o.state.Ownership)
	if err := o.register(direct.OtherKind, nil, o); err != nil {
		o.box.Free()
		return nil, c.wrap(err)
	}
	o.state.Office = o.handle
	o.state.Adopt(c.handle)
	c.openOffices.Add(1)
	o.knocked.Store(true)
	m.start()
	m.mu.Lock()
	m.offices.Store(new(append(slices.Clone(*m.offices.Load()), o)))
	m.mu.Unlock()
	c.mail.office.Store(o)
	return o, nil
}

func (o *office) dial(rank int) (mailbox.Carrier, error) {
	return o.comm.session.endpoint.OpenMailway(&o.caller, o.comm.target(rank), o.context, o.comm.crowded)
}

// lock fails once the communicator is freed.
func (o *office) lock(caller Caller) error {
	if o.comm.borrowed != nil {
		if err := o.comm.borrowed.CheckThread(caller.ID()); err != nil {
			return o.comm.wrap(err)
		}
	}
	if !o.guard.Lock(caller) {
		return errFreed(o.comm)
	}
	if o.closed {
		o.guard.Unlock(Caller{})
		return errFreed(o.comm)
	}
	o.calls++
	o.enter(caller)
	return nil
}

// enter follows the taking of the guard.
func (o *office) enter(caller Caller) {
	if o.caller = caller; o.mustRevoke() && o.comm.mayUseMail(caller) {
		o.state.Divert(direct.Failed)
		o.box.Revoke()
	}
	if !o.knocked.Load() {
		return
	}
	m := &o.comm.session.mail
	m.mu.Lock()
	ranks := m.knocks[o.context]
	delete(m.knocks, o.context)
	o.knocked.Store(false)
	o.state.Restore(direct.Knocked)
	m.mu.Unlock()
	for _, rank := range ranks {
		o.open(rank)
	}
}

func (o *office) mustRevoke() bool { return o.comm.notice.Load().revokes() && !o.box.Revoked() }

func (o *office) open(rank int) {
	if o.box.Open(rank) != nil && !slices.Contains(o.unopened, rank) {
		o.unopened = append(o.unopened, rank)
	}
}

// reopen tries those again, since descriptors or memory may be free by now.
func (o *office) reopen() error {
	for ; len(o.unopened) > 0; o.unopened = o.unopened[1:] {
		if err := o.box.Open(o.unopened[0]); err != nil {
			return fmt.Errorf("cannot take messages from rank %d: %w", o.unopened[0], err)
		}
	}
	return nil
}

// meetAll opens a route to each rank that another library reaches, since those cannot knock.
func (o *office) meetAll() {
	if c := o.comm; c.borrowed != nil && !o.knowsAll {
		o.knowsAll = true
		for rank := range c.size {
			if route, _ := c.routes.to(c.member(rank)); route.Network == c.borrowed {
				o.open(rank)
			}
		}
	}
}

// leave frees the guard.
func (o *office) leave(caller Caller, moved bool) {
	if lively := moved || o.state.Busy; lively != o.lively.Load() {
		o.lively.Store(lively)
	}
	o.guard.Unlock(caller)
	if moved {
		o.comm.session.endpoint.Host.Bell.Ring() // another thread may sleep on what has moved
	}
}

// Pauses returns how often a full pool has paused this rank's sends, and how often its own has paused a sender.
func (c *Comm) Pauses(caller Caller) (suffered, imposed uint64, err error) {
	o := c.mail.office.Load()
	if o == nil {
		return 0, 0, nil
	}
	if err := o.lock(caller); err != nil {
		return 0, 0, err
	}
	defer o.leave(caller, false)
	return o.box.Suffered, o.box.Imposed, nil
}
