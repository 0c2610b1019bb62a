package launch

import (
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// These add up to less than the 2 s within which a failed job ends.
const (
	reportTime = 600 * time.Millisecond // for the other ranks to report a failure themselves
	termTime   = 500 * time.Millisecond // from SIGTERM to SIGKILL
	lingerTime = 250 * time.Millisecond // for output from a rank's children, such as tee
	deathTime  = 100 * time.Millisecond // for SIGKILL to take effect
)

// repeatTime is how soon a repeated request to end is the same request. timeout(1), for one,
// signals both its child and its group.
const repeatTime = 200 * time.Millisecond

// job is a running job. Only the goroutine in Run touches it; the others send it events.
type job struct {
	options Options
	ranks   []*rank
	running int
	leaver  *rank // the first to hang up since the last complete round
	server  *server
	output  *output

	events  chan func()
	over    chan struct{} // closed once events are no longer read
	workers sync.WaitGroup

	failed     []*rank          // those that failed of their own accord, in order
	ownFailure *Failure         // the launcher's
	ending     bool             // the launcher is ending the ranks, so their deaths are no news
	termAt     <-chan time.Time // when ranks are sent SIGTERM
	killAt     <-chan time.Time // and SIGKILL
	request    syscall.Signal   // the first signal that asked the job to end
	requestAt  time.Time
	impatient  bool // the request was repeated, or its time is up
	ignoredBy  *rank
}

// rank is one started program, which may be a wrapper round the one that joins.
type rank struct {
	number int
	pid    int // also its process group
	groups lifelines
	exited bool
	status syscall.WaitStatus

	member  *member   // the connection that holds the rank now
	holders []process // every process that has held it
	blames  []int
	failure *Failure
	aborted bool
}

func newJob(options Options) (*job, error) {
	j := &job{options: options, events: make(chan func(), 64), over: make(chan struct{})}
	j.output = newOutput(options.Stdout, options.Stderr)
	var err error
	j.server, err = listen(j)
	return j, err
}

// post has the job's goroutine run event, unless the job is over.
func (j *job) post(event func()) {
	select {
	case j.events <- event:
	case <-j.over:
	}
}

// serve handles events until done, or until limit fires.
func (j *job) serve(done func() bool, limit <-chan time.Time) {
	for !done() {
		select {
		case event := <-j.events:
			event()
		case received, open := <-j.options.Signals:
			if !open {
				j.options.Signals = nil
			}
			j.forward(received)
		case <-j.termAt:
			j.terminate()
		case <-j.killAt:
			j.kill()
		case <-limit:
			return
		}
	}
}

// supervise waits for the ranks, clears up after them, and gives the verdict.
func (j *job) supervise() *Failure {
	j.serve(func() bool { return j.running == 0 }, nil)

	written := func() bool { return j.output.open == 0 }
	j.serve(written, time.After(lingerTime))
	for _, r := range j.ranks {
		j.killStrayHolder(r)
		r.groups.cut()
	}
	j.server.stop()
	j.serve(j.server.idle, nil) // a rank's last words may still be in its socket
	j.serve(written, time.After(deathTime))

	// Whatever still holds a pipe has left the job. What is in the pipes is written, however slow
	// the reader is, unless the user wants out.
	j.output.finish()
	j.serve(func() bool { return written() || j.impatient }, nil)
	j.serve(written, time.After(deathTime))

	close(j.over)
	j.workers.Wait()
	if !written() {
		return failure(128+int(j.request), "")
	}
	verdict := j.verdict()
	if verdict != nil && verdict.Message != "" {
		j.output.stderr.endLine()
	}
	return verdict
}

// killStrayHolder ends a program that joined, and whose wrapper did not wait for it.
func (j *job) killStrayHolder(r *rank) {
	holder, alive := r.holder()
	if !alive || !r.member.connected() {
		return
	}
	_ = unix.Kill(holder.pid, unix.SIGKILL)
	if j.ownFailure == nil && len(j.failed) == 0 && j.request == 0 {
		j.ownFailure = failure(StatusFailed, "rank %d's command ended while its program, process %d, was still "+
			"running; a wrapper must wait for the program", r.number, holder.pid)
	}
}

// watch reports the rank's end. It runs on a goroutine of its own.
func (j *job) watch(r *rank) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(r.pid, &status, syscall.WUNTRACED, nil)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			j.post(func() {
				j.giveUp(failure(StatusFailed, "cannot learn how rank %d ended: %v", r.number, err))
				j.exited(r, 0)
			})
			return
		case !status.Stopped():
			j.post(func() { j.exited(r, status) })
			return
		case status.StopSignal() == unix.SIGTTIN || status.StopSignal() == unix.SIGTTOU:
			j.post(func() {
				j.fail(r, 128+int(status.StopSignal()), "tried to use the terminal directly; ranks have only "+
					"stdin (rank 0), stdout and stderr")
			})
		}
	}
}

func (j *job) exited(r *rank, status syscall.WaitStatus) {
	r.exited, r.status = true, status
	j.running--
	if code := exitCode(status); code != 0 {
		j.fail(r, code, describeExit(status))
	}
	j.settleRound()
}

// giveUp ends the job for a reason of the launcher's own.
func (j *job) giveUp(reason *Failure) {
	if j.ownFailure == nil {
		j.ownFailure = reason
	}
	j.terminate()
}

// terminate asks the ranks to end, and arranges to insist.
func (j *job) terminate() {
	if j.ending {
		return
	}
	j.ending = true
	// Stopped, the last rank cannot report the first one's death before its own signal comes.
	j.signalGroups(unix.SIGSTOP)
	j.signalGroups(unix.SIGTERM)
	j.signalGroups(unix.SIGCONT)
	j.killAt = time.After(termTime)
}

func (j *job) kill() {
	j.ending, j.impatient, j.killAt = true, j.request != 0, nil
	for _, r := range j.ranks {
		if !r.exited && j.ignoredBy == nil {
			j.ignoredBy = r
		}
	}
	j.signalGroups(unix.SIGKILL)
}

// forward passes on a signal that the launcher got.
func (j *job) forward(received os.Signal) {
	signal, ok := received.(syscall.Signal)
	if !ok {
		return
	}
	switch signal {
	case unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT:
		j.requestEnd(signal)
	case unix.SIGTSTP:
		j.signalGroups(signal)
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
	case unix.SIGCONT:
		j.signalGroups(signal)
	default:
		// Meant for the program; it would kill a wrapper or a worker.
		for _, r := range j.ranks {
			if holder, alive := r.holder(); alive {
				_ = unix.Kill(holder.pid, signal)
			} else if !r.exited {
				_ = unix.Kill(r.pid, signal)
			}
		}
	}
}

func (j *job) requestEnd(signal syscall.Signal) {
	switch {
	case j.request == 0:
		j.request, j.requestAt = signal, time.Now()
		j.signalGroups(signal)
		j.signalGroups(unix.SIGCONT)
		if j.killAt == nil {
			j.killAt = time.After(j.options.KillAfter)
		}
	case time.Since(j.requestAt) > repeatTime:
		j.kill()
	}
}

// signalGroups signals each running rank's group, and its program if a wrapper such as gdb put
// that into another.
func (j *job) signalGroups(signal syscall.Signal) {
	for _, r := range j.ranks {
		if r.exited {
			continue // its number may be another process's by now
		}
		holder, alive := r.holder()
		if alive {
			if group, err := unix.Getpgid(holder.pid); err == nil && group != r.pid {
				_ = unix.Kill(holder.pid, signal)
			}
		}
		_ = unix.Kill(-r.pid, signal)
		if signal == unix.SIGKILL {
			_ = unix.Kill(r.pid, signal) // even if it has changed its group
		}
	}
}

// holder returns the last process to join as this rank, and whether it still runs.
func (r *rank) holder() (process, bool) {
	if len(r.holders) == 0 {
		return process{}, false
	}
	last := r.holders[len(r.holders)-1]
	return last, last.alive()
}
