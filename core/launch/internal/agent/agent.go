// Package agent runs one host's part of a job for a launcher on another host.
package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/launch/internal/host"
	"pmr/core/launch/internal/link"
	"pmr/core/launch/internal/message"
)

// patience is the least time for which the launcher may be silent, unless it has said that it is suspended.
// It is longer than the launcher's, which cannot announce SIGSTOP or a debugger.
const patience = 45 * time.Second

// Host is the role that an agent plays; see package host.
type Host interface {
	Tell(order any)
	Close()
}

// Config describes an agent.
type Config struct {
	Release string
	Environ []string
	Signals <-chan os.Signal // are passed on to the launcher
	// Prepare makes the host for a job, whose Environ is complete.
	Prepare func(message.Prepare, host.Wiring) (Host, *message.Failure)
	Meter   *link.Meter
}

type agent struct {
	Config
	link   *link.Link
	host   Host
	tables *tables
	lease  atomic.Pointer[lease] // in a job that survives
	over   chan struct{}
	// The ends of rank 0's stdin, if it runs here.
	stdin, feed *os.File
}

// Serve greets the launcher, and follows it until it hangs up. No rank is left then.
func Serve(conn io.ReadWriteCloser, config Config) error {
	if err := link.Greet(conn, config.Release); err != nil {
		return fmt.Errorf("cannot greet the launcher: %w", err)
	}
	a := &agent{Config: config, over: make(chan struct{})}
	a.link = link.New(conn, link.Config{
		Patience: patience, Meter: config.Meter, Accept: func(int) io.WriteCloser { return a.feed },
		Paused: func(on bool) { a.lease.Load().pause(launcherSide, on) },
	})
	defer a.close()
	defer close(a.over)
	go a.passSignals()
	for {
		order, err := a.link.Receive()
		switch {
		case errors.Is(err, link.ErrSilent):
			return fmt.Errorf("lost the launcher: %w, so the ranks were killed", err)
		case errors.Is(err, link.ErrGarbled):
			return err
		case err != nil:
			return nil
		}
		a.obey(order)
	}
}

func (a *agent) obey(order any) {
	if prepare, ok := order.(message.Prepare); ok {
		a.link.Send(a.prepare(prepare))
		return
	}
	if a.host == nil {
		return
	}
	switch m := order.(type) {
	case message.Start:
		a.tables.follow(m.Parent)
		a.host.Tell(m)
	case message.Lease:
		a.lease.Load().grant(m)
	case message.Complete:
		a.tables.complete(m)
	case message.Table:
		a.tables.arrive(m)
	default:
		a.host.Tell(order)
	}
}

// prepare returns Ready or a Failure.
func (a *agent) prepare(order message.Prepare) any {
	a.link.Retime(max(patience, 2*order.Silence), order.Silence)
	if order.Lease > 0 {
		held, err := newLease(order.Lease)
		if err != nil {
			return message.Fail(message.StatusFailed, "cannot set the timer that --survive needs: %v; check `ulimit -i`", err)
		}
		a.lease.Store(held)
	}
	order.Job.Environ = rankEnviron(a.Environ, order)
	if order.Job.Ranks[0] == 0 {
		var err error
		if a.stdin, a.feed, err = os.Pipe(); err != nil {
			return message.Fail(message.StatusFailed, "cannot make rank 0's stdin: %v", err)
		}
	}
	prepared, failed := a.Prepare(order, host.Wiring{
		Report: a.report, Stdin: a.stdin,
		Output: func(rank int, stderr bool) io.WriteCloser { return a.link.Outlet(message.Output(rank, stderr)) },
		Reply:  func(rank int) io.WriteCloser { return a.link.Outlet(message.Reply(rank)) },
	})
	if failed != nil {
		return failed
	}
	a.host = prepared
	a.tables = newTables(prepared.Tell, a.link.Send, a.Meter)
	ready := message.Ready{Addresses: a.tables.listen(order.Secret, order.Job.Environ)}
	if held := a.lease.Load(); held != nil {
		held.keep(a.link.Send, a.over) // ahead of Ready, so that it is granted before Start
	}
	return ready
}

func (a *agent) report(m any) {
	if m == (message.Done{}) {
		a.link.SendLast(m)
	} else {
		a.link.Send(m)
	}
}

// passSignals leaves it to the launcher to act for the whole job. Slurm, for one, signals the
// agents and not their children, and sends SIGTSTP before it suspends them.
func (a *agent) passSignals() {
	for {
		select {
		case <-a.over:
			return
		case received := <-a.Signals:
			if signal, _ := received.(syscall.Signal); signal == unix.SIGTSTP || signal == unix.SIGCONT {
				a.lease.Load().pause(agentSide, signal == unix.SIGTSTP)
				a.link.Pause(signal == unix.SIGTSTP)
			} else {
				a.link.Send(message.Signalled{Signal: signal})
			}
		}
	}
}

func (a *agent) close() {
	if a.host != nil {
		a.host.Close()
		a.tables.close()
	}
	if a.stdin != nil {
		_, _ = a.stdin.Close(), a.feed.Close()
	}
}
