package launch

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/launch/internal/message"
)

// With a host's time to clear up, these add up to less than the 2 s within which a failed job ends.
const (
	reportTime  = 600 * time.Millisecond // for the other ranks to report a failure themselves
	confirmTime = 300 * time.Millisecond // for all hosts to pass a signal on
	termTime    = 500 * time.Millisecond // from SIGTERM to SIGKILL
)

const (
	// repeatTime is how soon a repeated request to end is the same request. timeout(1), for one,
	// signals both its child and its group.
	repeatTime = 200 * time.Millisecond
	// echoTime is the same for a signal that a scheduler sends to the launcher and to every agent.
	echoTime = time.Second
	// abandonTime is how long a user who wants out waits for another host.
	abandonTime = 2 * time.Second
)

// endgame is the state of the signals to the ranks, and of the timing of a job's end.
type endgame struct {
	ending    bool             // the launcher is ending the ranks, so their deaths are no news
	termAt    <-chan time.Time // when ranks are sent SIGTERM
	killAt    <-chan time.Time // and SIGKILL
	abandonAt <-chan time.Time
	request   syscall.Signal // the first signal that asked the job to end
	requestAt time.Time      // when the launcher itself got one
	impatient bool           // the request was repeated, or its time is up
	ignoredBy *rank
	abandoned *site // a host that was given up
	// agentRequest explains a request that only an agent got.
	agentRequest *Failure

	suspending  bool
	forwarded   map[syscall.Signal]time.Time
	echoed      bool // the last of those came from an agent
	receipts    map[int]*receipt
	lastReceipt int
}

// receipt is something to do once every host has passed a signal on.
type receipt struct {
	missing int
	limit   *time.Timer
	then    func()
}

// expect returns the number that the hosts confirm. A slow one is not waited for.
func (j *job) expect(then func()) int {
	j.lastReceipt++
	number := j.lastReceipt
	r := &receipt{missing: len(j.sites) - j.reached[done], then: then}
	if len(j.agents) > 0 {
		r.limit = time.AfterFunc(confirmTime, func() { j.post(func() { j.redeem(number) }) })
	}
	j.receipts[number] = r
	if r.missing == 0 {
		j.redeem(number)
	}
	return number
}

func (j *job) confirm(number int) {
	if r := j.receipts[number]; r != nil {
		if r.missing--; r.missing == 0 {
			j.redeem(number)
		}
	}
}

func (j *job) redeem(number int) {
	if r := j.receipts[number]; r != nil {
		delete(j.receipts, number)
		if r.limit != nil {
			r.limit.Stop()
		}
		r.then()
	}
}

func (j *job) signalGroups(signal syscall.Signal) { j.tellAll(message.Signal{Signal: signal}) }

// giveUp ends the job for a reason that is no rank's.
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
	j.expectStop(true)
	// Stopped, the last rank cannot report the first one's death before its own signal comes.
	j.tellAll(message.Terminate{Receipt: j.expect(func() {
		j.tellAborting()
		j.signalGroups(unix.SIGTERM)
		j.signalGroups(unix.SIGCONT)
		j.killAt = time.After(termTime)
	})})
}

func (j *job) kill() {
	j.ending, j.impatient, j.killAt = true, j.request != 0, nil
	for number := range j.ranks {
		if r := &j.ranks[number]; !r.exited && j.ignoredBy == nil {
			j.ignoredBy = r
		}
	}
	j.tellAll(message.Terminate{})
	j.signalGroups(unix.SIGKILL)
	if j.impatient && j.abandonAt == nil {
		j.abandonAt = time.After(abandonTime)
	}
}

// forward passes on a signal that the launcher got.
func (j *job) forward(signal syscall.Signal) {
	switch {
	case asksToEnd(signal):
		if j.requestAt.IsZero() {
			j.requestAt, j.agentRequest = time.Now(), nil
			j.requestEnd(signal)
		} else if time.Since(j.requestAt) > repeatTime {
			j.kill()
		}
	case signal == unix.SIGKILL:
		j.requestEnd(signal)
		j.kill()
	case signal == unix.SIGTSTP:
		j.suspend()
	case signal == unix.SIGCONT:
		j.suspending = false
		j.pauseLinks(false)
		j.signalGroups(signal)
	case !j.echoed || time.Since(j.forwarded[signal]) > echoTime:
		j.signalPrograms(signal, false)
	}
}

// forwardFromAgent treats a signal to an agent as one to the job.
func (j *job) forwardFromAgent(s *site, signal syscall.Signal) {
	switch {
	case !asksToEnd(signal):
		if time.Since(j.forwarded[signal]) > echoTime {
			j.signalPrograms(signal, true)
		}
	case j.request == 0:
		j.agentRequest = failure(128+int(signal), "the agent on %s got %s", s.Host, unix.SignalName(signal))
		j.requestEnd(signal)
	}
}

func asksToEnd(signal syscall.Signal) bool {
	return signal == unix.SIGINT || signal == unix.SIGTERM || signal == unix.SIGHUP || signal == unix.SIGQUIT
}

// signalPrograms is for a signal that would kill a wrapper or a worker.
func (j *job) signalPrograms(signal syscall.Signal, echoed bool) {
	j.forwarded[signal], j.echoed = time.Now(), echoed
	j.tellAll(message.Signal{Signal: signal, ProgramOnly: true})
}

func (j *job) requestEnd(signal syscall.Signal) {
	if j.request != 0 {
		return
	}
	j.request = signal
	j.takeSnapshot() // SIGKILL may follow before the ranks have ended
	j.signalGroups(signal)
	j.tellAll(message.Unhold{}) // a rank may handle the signal only once it runs on, as Python does
	j.signalGroups(unix.SIGCONT)
	if j.killAt == nil {
		j.killAt = time.After(j.options.KillAfter)
	}
}

// suspend stops this process once the hosts have heard of it, unless SIGCONT comes first.
func (j *job) suspend() {
	j.suspending = true
	j.pauseLinks(true)
	j.tellAll(message.Signal{Signal: unix.SIGTSTP, Receipt: j.expect(func() {
		if j.suspending {
			j.suspending = false
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		}
	})})
}
