package launch

import (
	"context"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/settings"
	"pmr/core/launch/internal/host"
	"pmr/core/launch/internal/link"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/output"
	"pmr/core/launch/internal/round"
	"pmr/core/launch/internal/starter"
)

// job is the coordinator of a running job. Only the goroutine in Run touches it; the others send it events.
type job struct {
	options Options
	sites   []*site
	agents  []*site       // the sites that are other hosts
	reached [done + 1]int // how many sites have got at least to each stage
	ranks   []rank
	tally   *round.Tally
	sinks   *output.Sinks

	patience     time.Duration // for a silent agent
	hopTime      time.Duration // for an agent to pass a table on
	secret       string        // that agents show each other
	meter        link.Meter
	drainedLinks int // those whose output is written

	events  chan func()
	over    chan struct{} // closed once events are no longer read
	workers sync.WaitGroup

	failed     []*rank  // those that failed of their own accord, in order
	ownFailure *Failure // the launcher's or a host's
	started    bool
	resumedAt  time.Time
	endgame
	survival
	disputes
	recording
	acquisition
	questions questions
}

// rank is what the verdict needs to know of one.
type rank struct {
	number  int
	site    *site
	exited  bool
	status  syscall.WaitStatus
	blames  []int
	failure *Failure
	aborted bool

	process  message.Process
	debugged bool // it is to wait for a debugger of its own
	held     bool // it has done so, or has waited for a parallel one

	death     *message.Death // its latest
	announced bool
	loss      *Failure // if the job went on without it

	condemned bool // it is being expelled
	network   message.Network
	stopped   bool
	leftInit  int // the last that it is known to have closed
	spared    int // quarrels in which the other side was ended, though that had no more of them
}

func newJob(options Options) *job {
	options.Environ = withTools(options.Environ, options.Recorders)
	chosen, _ := settings.Load(options.Environ) // they have been checked
	j := &job{
		options: options, sinks: output.NewSinks(options.Stdout, options.Stderr),
		patience: chosen.SilenceTimeout, hopTime: hopTime,
		events: make(chan func(), 64), over: make(chan struct{}),
		disputes: disputes{suspicions: map[*rank][]suspicion{}, hearingTime: min(hearingTime, chosen.SilenceTimeout/20)},
		endgame:  endgame{receipts: map[int]*receipt{}, forwarded: map[syscall.Signal]time.Time{}},
	}
	j.place()
	j.prepareDebugging()
	return j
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
			if signal, ok := received.(syscall.Signal); ok {
				j.forward(signal)
			}
		case <-j.termAt:
			j.terminate()
		case <-j.killAt:
			j.kill()
		case <-j.abandonAt:
			j.abandonAgents()
		case <-j.snapshotAt:
			j.takeSnapshot()
		case <-limit:
			return
		}
	}
}

// run takes the job from its first check to its verdict, and leaves nothing behind.
func (j *job) run(start starter.Func) *Failure {
	ctx, cancel := context.WithCancel(context.Background())
	listener := j.listenForQuestions()
	defer func() {
		listener.Close()
		close(j.over)
		cancel()
		for _, s := range j.sites {
			s.close()
		}
		j.workers.Wait()
	}()
	if failed := j.prepare(ctx, start); failed != nil {
		return failed
	}
	j.serve(func() bool { return j.all(ready) || j.ownFailure != nil || j.request != 0 }, nil)
	switch {
	case j.ownFailure != nil:
		return j.ownFailure
	case j.agentRequest != nil:
		return j.agentRequest
	case j.request != 0:
		return failure(128+int(j.request), "%s came before any rank had started%s", unix.SignalName(j.request), j.laggard())
	}
	j.started = true
	j.beginRecording()
	j.start(ctx)
	return j.writeRecords(j.supervise())
}

// supervise waits for the ranks, has the hosts clear up after them, and gives the verdict.
func (j *job) supervise() *Failure {
	j.serve(func() bool { return j.all(idle) }, nil)
	j.tellAll(message.Finish{})
	j.serve(func() bool { return j.all(cleared) }, nil)

	// The output is written, however slow the reader is, unless the user wants out.
	j.serve(func() bool { return j.written() || j.impatient }, nil)
	said := false
	go func(done <-chan struct{}) {
		<-done
		j.post(func() { said = true })
	}(j.sinks.Said())
	written := func() bool { return said && j.written() }
	j.serve(func() bool { return written() || j.impatient }, nil)
	j.serve(written, time.After(host.DeathTime))
	if !written() {
		return failure(128+int(j.request), "")
	}
	verdict := j.verdict()
	if verdict != nil && verdict.Message != "" {
		j.sinks.EndLine()
	}
	return verdict
}

// handle acts on a host's message.
func (j *job) handle(s *site, received any) {
	switch m := received.(type) {
	case message.Ready:
		s.addresses = m.Addresses
		j.advance(s, ready)
	case *message.Failure:
		j.giveUp(j.locate(s, m))
	case message.Processes:
		j.describe(m.List...)
		j.acquire()
	case message.Held:
		j.held(m)
		j.acquire()
	case message.Confirmed:
		j.confirm(m.Receipt)
	case message.Signalled:
		j.forwardFromAgent(s, m.Signal)
	case message.Blames:
		j.ranks[m.Rank].blames = m.Blamed
	case message.Abort:
		j.abort(&j.ranks[m.Rank], m.Status, m.Text)
		s.tell(message.Aborting{Rank: m.Rank})
	case message.Stopped:
		j.fail(&j.ranks[m.Rank], 128+int(m.Signal), "tried to use the terminal directly; ranks have only "+
			"stdin (rank 0), stdout and stderr")
	case message.Exited:
		j.explainUnheld(&j.ranks[m.Rank])
		j.exited(&j.ranks[m.Rank], m.Status)
		j.acquire()
	case message.Death:
		j.died(m)
	case message.Suspicion:
		j.ranks[m.Rank].network = m.Network
		j.suspect(m)
	case message.Present:
		j.ranks[m.Rank].network = m.Network
		j.present(&j.ranks[m.Rank], m.Stopped)
	case message.Closed:
		j.closed(&j.ranks[m.Rank], m.Init)
	case message.Idle:
		j.advance(s, idle)
	case message.Stray:
		if j.ownFailure == nil && len(j.failed) == 0 && j.request == 0 {
			j.ownFailure = j.locate(s, message.Fail(StatusFailed, "rank %d's command ended while its program, process %d, "+
				"was still running; a wrapper must wait for the program", m.Rank, m.PID))
		}
	case message.Records:
		j.takeRecords(s, m.Ranks)
	case message.Answers:
		j.takeAnswers(s, m)
	case message.Cleared:
		j.advance(s, cleared)
	case message.Done:
		j.advance(s, done)
	}
	j.tally.Handle(s.index, received)
}
