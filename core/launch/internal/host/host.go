// Package host runs the ranks of one host for a job's coordinator: it starts, binds, signals and
// reaps them, and takes their connections. It is the same in the launcher and in an agent.
//
// It reaps only its own children. Each rank leads a process group, which ends with the Host.
package host

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/output"
	"pmr/core/launch/internal/queue"
	"pmr/core/launch/internal/round"
)

const (
	lingerTime = 250 * time.Millisecond // for output from a rank's children, such as tee
	// DeathTime is allowed for SIGKILL to take effect.
	DeathTime = 100 * time.Millisecond
)

// Wiring connects a host to its job.
type Wiring struct {
	Report func(any) // takes the host's messages, in order
	Stdin  *os.File  // for rank 0; nil is empty
	Output func(rank int, stderr bool) io.WriteCloser
	Reply  func(rank int) io.WriteCloser // if the job has Replies
}

// Host is one host's part of a job. Only its own goroutine touches it; the others send it events.
type Host struct {
	job    message.Job
	wiring Wiring
	shares [][]int // each rank's CPUs, or nil
	server *server
	desk   *round.Desk
	holds  holds
	roomy  bool // there are descriptors to spare for watching programs

	obituaries map[int][]byte // the deaths so far as ranks get them, by Death.Init

	ranks       []*rank // those that were started, by place
	running     int
	streams     []*output.Stream
	openStreams int
	finishing   bool
	closing     bool
	recordKeeper

	orders  *queue.Queue[any]
	events  chan func()
	ctx     context.Context // ends once events are no longer read
	cancel  func()
	gone    chan struct{}
	workers sync.WaitGroup
}

// rank is one started program, which may be a wrapper round the one that joins.
type rank struct {
	place  int // among this host's
	number int
	pid    int // also its process group
	groups lifelines
	exited bool
	status syscall.WaitStatus

	stopWatching func() // gives up waiting for the process
	described    message.Process

	member  *member        // the connection that holds the rank now
	holders []proc.Process // every process that has held it
	blames  []int

	unjudged []*member // the connections of which it is open whether they left or died
	vanished bool      // one has died with the process that was started
	doomed   bool      // it is being killed, and cannot join again
	sentence string    // why, if it was not dead before
	dead     bool
	settled  bool // its exit is reported

	leftInit  int // the last that it has closed
	suspected bool
	probing   bool
}

// closeOrder is what Close tells the host.
type closeOrder struct{}

// Prepare readies a host to run job.Program once it is told to Start.
func Prepare(job message.Job, wiring Wiring) (*Host, *message.Failure) {
	if failed := CheckDescriptors(len(job.Ranks), 0); failed != nil {
		return nil, failed
	}
	shares, failed := planCPUs(job)
	if failed != nil {
		return nil, failed
	}
	h := &Host{
		job: job, wiring: wiring, shares: shares, orders: queue.New[any](),
		events: make(chan func(), 64), gone: make(chan struct{}), obituaries: map[int][]byte{},
		roomy: CheckDescriptors(2*len(job.Ranks), job.Size-len(job.Ranks)) == nil,
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.desk = round.NewDesk(job.Ranks, members{h}, wiring.Report)
	var err error
	if h.server, err = listen(h); err != nil {
		return nil, message.Fail(message.StatusFailed, "cannot open the job's socket: %v", err)
	}
	failed = h.openHolds()
	go h.run()
	if failed != nil {
		h.Close()
		return nil, failed
	}
	return h, nil
}

// Tell passes on a message from the coordinator. It never blocks.
func (h *Host) Tell(order any) { h.orders.Put(order) }

// Close kills whatever is left, and waits for all but output that is stuck.
func (h *Host) Close() {
	h.Tell(closeOrder{})
	<-h.gone
}

// post has the host's goroutine run event, unless the host is closed.
func (h *Host) post(event func()) {
	select {
	case h.events <- event:
	case <-h.ctx.Done():
	}
}

// serve handles orders and events until done, until limit fires, or until the host is closed.
func (h *Host) serve(done func() bool, limit <-chan time.Time) {
	for !done() && !h.closing {
		select {
		case <-h.orders.Filled():
			if order, found := h.orders.Take(); found {
				h.obey(order)
			}
		case event := <-h.events:
			event()
		case <-limit:
			return
		}
	}
}

func (h *Host) run() {
	defer close(h.gone)
	h.serve(func() bool { return h.finishing }, nil)

	written := func() bool { return h.openStreams == 0 }
	h.serve(written, time.After(lingerTime))
	h.signalGroups(unix.SIGKILL) // some still run if the host was closed early
	for _, r := range h.ranks {
		h.killStrayHolder(r)
		r.groups.cut()
	}
	h.server.stop()
	h.serve(h.server.idle, nil) // a rank's last words may still be in its socket
	h.serve(written, time.After(DeathTime))

	// Whatever still holds a pipe has left the job. What is in the pipes is written, however slow
	// the reader is.
	for _, stream := range h.streams {
		stream.Finish()
	}
	h.collectLast()
	h.report(message.Cleared{})
	h.serve(written, nil)
	h.report(message.Done{})

	h.cancel()
	h.server.hangUp()
	h.workers.Wait()
	h.closeSpools()
}

func (h *Host) report(m any) {
	if !h.closing {
		h.wiring.Report(m)
	}
}

func (h *Host) obey(order any) {
	switch m := order.(type) {
	case message.Start:
		h.start()
	case message.Signal:
		if m.ProgramOnly {
			h.signalPrograms(m.Signal)
		} else {
			h.signalGroups(m.Signal)
		}
		h.confirm(m.Receipt)
	case message.Terminate:
		h.desk.Close()
		h.signalGroups(unix.SIGSTOP)
		h.confirm(m.Receipt)
	case message.Aborting:
		h.releaseAborter(h.find(m.Rank))
	case message.Deaths:
		h.announce(m.List)
	case message.Probe:
		h.probe(m)
	case message.Excuse:
		h.excuse(m.Suspicion)
	case message.Expel:
		h.obeyExpel(m)
	case message.Collect:
		h.collectMeanwhile(m.Tools)
	case message.Acquired:
		close(h.holds.acquired)
	case message.Unhold:
		h.holds.lift()
	case message.Ask:
		h.ask(m)
	case message.Finish:
		h.finishing = true
	case closeOrder:
		h.closing = true
	default:
		h.desk.Handle(order)
	}
}

func (h *Host) confirm(receipt int) {
	if receipt != 0 {
		h.report(message.Confirmed{Receipt: receipt})
	}
}

// find returns the rank with that number, or nil if it was not started here.
func (h *Host) find(number int) *rank {
	if place, found := slices.BinarySearch(h.job.Ranks[:len(h.ranks)], number); found {
		return h.ranks[place]
	}
	return nil
}

// giveUp has the job ended for a reason of the host's own.
func (h *Host) giveUp(reason *message.Failure) {
	h.desk.Close()
	h.report(reason)
}

// watch reports the rank's end. It runs on a goroutine of its own.
func (h *Host) watch(r *rank) {
	defer r.stopWatching()
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(r.pid, &status, syscall.WUNTRACED, nil)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			h.post(func() {
				h.giveUp(message.Fail(message.StatusFailed, "cannot learn how rank %d ended: %v", r.number, err))
				h.exited(r, 0)
			})
			return
		case !status.Stopped():
			h.post(func() { h.exited(r, status) })
			return
		case status.StopSignal() == unix.SIGTTIN || status.StopSignal() == unix.SIGTTOU:
			h.post(func() { h.report(message.Stopped{Rank: r.number, Signal: status.StopSignal()}) })
		}
	}
}

func (h *Host) reportIfIdle() {
	if h.running == 0 {
		h.report(message.Idle{})
	}
}
