package launch

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/words"
	"pmr/core/launch/internal/message"
)

// batchTime lies between two announcements, so that many deaths cost each host few messages.
const batchTime = 20 * time.Millisecond

// survival is the state of the deaths that are announced, and of those that the job outlives.
type survival struct {
	unannounced []message.Death
	batching    bool

	firstLoss *Failure // of a rank that was killed, or lost with its host
	firstExit *Failure // with another status than 0
	succeeded bool     // some rank has
}

// goesOn reports whether the job is to outlive a rank that ends now.
func (j *job) goesOn() bool {
	return j.options.Survive && j.started && !j.ending && j.request == 0 && j.termAt == nil
}

// died takes a host's word that a rank's program is gone.
func (j *job) died(death message.Death) {
	r := &j.ranks[death.Rank]
	r.death, r.announced, r.condemned = &death, false, false
	if j.goesOn() {
		j.lose(r, cmp.Or(death.Status, StatusFailed), death.Cause)
		if death.Status != 0 {
			j.firstExit = cmp.Or(j.firstExit, r.loss)
		}
	} else if death.Expelled && !j.ending && j.termAt == nil && j.request == 0 {
		// The two blame each other, so the blame leads nowhere.
		j.ownFailure = &Failure{Rank: r.number, Status: StatusFailed, Message: j.name(r) + " " + death.Cause}
		j.termAt = time.After(reportTime)
	}
	// In a job that fails, the first death is the news, and the others follow from it.
	if suspected := j.dropSuspicions(r); j.options.Survive || len(j.failed) == 0 || suspected {
		j.announce(r)
	}
}

func (j *job) exited(r *rank, status syscall.WaitStatus) {
	r.exited, r.status = true, status
	code, what := message.ExitCode(status), message.DescribeExit(status)
	readerLeft := code == 128+int(unix.SIGPIPE) && errors.Is(j.sinks.Err(), unix.EPIPE)
	switch {
	case code == 0:
		j.succeeded = j.succeeded || r.death == nil
	case !j.goesOn() && r.loss == nil || readerLeft: // a wrapper may outlast the death that was survived
		j.fail(r, code, what)
	// A status above 128 is how a wrapper passes on the signal that killed its program.
	case status.Signaled() || code > 128 && r.death != nil && r.death.Cause != what:
		if r.death == nil || r.death.Cause == what {
			j.lose(r, code, what)
			r.loss.Status = code
		}
	default:
		j.lose(r, code, what)
		j.firstExit = cmp.Or(j.firstExit, &Failure{Rank: r.number, Status: code, Message: j.name(r) + " " + what})
	}
}

// lose tells the user of a rank that the job goes on without, once.
func (j *job) lose(r *rank, status int, what string) {
	if r.loss == nil {
		r.loss = &Failure{Rank: r.number, Status: status, Message: j.name(r) + " " + what}
		j.firstLoss = cmp.Or(j.firstLoss, r.loss)
		j.sinks.Say(r.loss.Message)
	}
}

// loseHost goes on without a host. Its ranks are announced dead once its agent's lease has run out.
func (j *job) loseHost(s *site, why string) {
	var lost []*rank
	var numbers []int
	for _, number := range s.Ranks {
		if r := &j.ranks[number]; !r.exited {
			r.exited = true
			if r.death == nil {
				r.loss = &Failure{Rank: number, Status: StatusFailed, Message: why}
				j.firstLoss = cmp.Or(j.firstLoss, r.loss)
				lost, numbers = append(lost, r), append(numbers, number)
			}
		}
	}
	switch len(numbers) {
	case 0:
		j.sinks.Say(why + "\nits ranks had ended, but their last output may be lost")
	case 1:
		j.sinks.Say(why + "\n" + words.Ranks(numbers) + " was lost with it")
	default:
		j.sinks.Say(why + "\n" + words.Ranks(numbers) + " were lost with it")
	}
	j.after(j.leaseLeft(s), func() {
		for _, number := range s.Ranks {
			r := &j.ranks[number]
			if slices.Contains(lost, r) {
				r.death = &message.Death{Rank: number, Cause: "was lost with its host " + s.Host}
				j.dropSuspicions(r)
				j.announce(r)
			} else if r.death == nil {
				j.closed(r, math.MaxInt)
			}
		}
	})
}

// after has the job's goroutine run event later, unless the job is over by then.
func (j *job) after(wait time.Duration, event func()) {
	time.AfterFunc(wait, func() { j.post(event) })
}

// announce tells every host of a rank's death. An abort is no death to report on top of its message.
func (j *job) announce(r *rank) {
	if r.announced || r.aborted || j.ending {
		return
	}
	r.announced = true
	if j.unannounced = append(j.unannounced, *r.death); !j.batching {
		j.flushDeaths()
	}
}

func (j *job) flushDeaths() {
	deaths := j.unannounced
	if j.unannounced, j.batching = nil, len(deaths) > 0; !j.batching {
		return
	}
	j.tellAll(message.Deaths{List: deaths})
	for _, death := range deaths {
		if death.Init == 0 {
			j.tally.End(death.Rank)
		}
	}
	j.after(batchTime, j.flushDeaths)
}

// toll is the verdict on the ranks that the job outlived.
func (j *job) toll() *Failure {
	switch {
	case j.firstExit != nil:
		return &Failure{Rank: j.firstExit.Rank, Status: j.firstExit.Status, Message: "the job has failed, since " + j.firstExit.Message}
	case j.firstLoss != nil && !j.succeeded && len(j.failed) == 0:
		return &Failure{Rank: j.firstLoss.Rank, Status: j.firstLoss.Status, Message: "no rank survived"}
	}
	return nil
}
