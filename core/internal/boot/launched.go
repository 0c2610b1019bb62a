package boot

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/table"
	"pmr/core/internal/boot/wire"
	"pmr/core/internal/fault"
	"pmr/core/internal/settings"
)

// patience bounds the wait for a launcher that should answer at once.
const patience = 2 * time.Second

// launched is a job under `pmr run`.
type launched struct {
	rank, size int
	survives   bool
	register   *register
	socket     *socket
	answers    chan outcome // of Contribute
	aborting   chan struct{}
	listening  sync.WaitGroup
	closed     atomic.Bool

	blameLock sync.Mutex
	blamed    map[int]bool
}

// current is the job that this process has open under `pmr run`, if any.
var current atomic.Pointer[launched]

// outcome is what Allgather returns.
type outcome struct {
	table *table.Table
	err   error
}

// joinLauncher asks for the rank, and takes over the socket.
func joinLauncher(socket *socket, rank int, environ []string) (Job, error) {
	secret := settings.Lookup(environ, settings.SecretName)
	var answer wire.Message
	err := socket.send(wire.Message{Kind: wire.Hello, Numbers: []int{wire.Version, rank}, Data: []byte(secret)}, patience)
	if err == nil {
		answer, err = wire.Read(socket.file, wire.MaxRequest)
	}
	if err == nil && answer.Kind == wire.Welcome && len(answer.Numbers) == 2 {
		// Under Yama, this lets the launcher's descendants use Cross-Memory Attach on us.
		// Without Yama it fails, and is not needed. A rank that was held admits any debugger already.
		if settings.Lookup(environ, settings.HoldName) == "" {
			_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(socket.launcherPID), 0, 0, 0)
		}
		job := &launched{
			rank: rank, size: answer.Numbers[0], socket: socket, blamed: map[int]bool{},
			survives: answer.Numbers[1] != 0, register: newRegister(),
			answers: make(chan outcome, 1), aborting: make(chan struct{}, 1),
		}
		current.Store(job)
		job.listening.Go(job.listen)
		return job, nil
	}
	socket.close()
	switch answer.Kind {
	case wire.Alone:
		return alone{}, nil
	case wire.Refused:
		return nil, fault.New(fault.Launch, "rank %d: %s", rank, answer.Data)
	default:
		return nil, fault.New(fault.Launch, "rank %d: the launcher hung up; either the job is ending, or %s "+
			"is not as `pmr run` set it", rank, settings.SecretName)
	}
}

// listen hands on the launcher's answers, and ends the process if the launcher goes away.
func (j *launched) listen() {
	for {
		message, fd, err := j.socket.receive(j.size * (4 + MaxBlob))
		closed := j.closed.Load()
		switch {
		case closed:
		case err != nil:
			_ = unix.Kill(os.Getpid(), unix.SIGKILL)
			os.Exit(1) // the first process of a PID namespace survives its own SIGKILL
		case message.Kind == wire.Aborting:
			offer(j.aborting, struct{}{})
		case message.Kind == wire.Died && len(message.Numbers) == 1:
			j.register.add(Departure{Rank: message.Numbers[0], Died: true, Cause: string(message.Data)})
		case message.Kind == wire.Closed && len(message.Numbers) == 1:
			j.register.add(Departure{Rank: message.Numbers[0], Cause: "has ended"})
		case message.Kind == wire.Ask:
			go j.answer(message)
		default:
			gathered, err := j.gathered(message, fd)
			offer(j.answers, outcome{gathered, err})
		}
		if fd != noDescriptor {
			_ = unix.Close(fd)
		}
		if closed {
			return
		}
	}
}

// Answer gives the data of a wire.Answer for that of a wire.Ask. It is set before the first Join.
var Answer = func([]byte) []byte { return nil }

func (j *launched) answer(ask wire.Message) {
	_ = j.socket.send(wire.Message{Kind: wire.Answer, Numbers: ask.Numbers, Data: Answer(ask.Data)}, forever) // the job is closed
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (j *launched) Rank() int { return j.rank }
func (j *launched) Size() int { return j.size }

func (j *launched) Allgather(mine []byte, keepWaiting func() error) (*table.Table, error) {
	if err := checkBlob(mine); err != nil {
		return nil, err
	}
	if err := j.socket.send(wire.Message{Kind: wire.Contribute, Data: mine}, patience); err != nil {
		return nil, fault.New(fault.Launch, "rank %d: cannot write to the launcher: %v", j.rank, err)
	}
	ticker := time.NewTicker(askInterval)
	defer ticker.Stop()
	for {
		select {
		case answer := <-j.answers:
			return answer.table, answer.err
		case <-ticker.C:
			if err := keepWaiting(); err != nil {
				j.Close() // withdraws the blob
				return nil, err
			}
		}
	}
}

var absences = map[wire.Kind]string{
	wire.Ended: "ended without joining the job; every rank must call init, and equally often",
	wire.Left:  "left in the middle of init; its own error says why",
}

func (j *launched) gathered(answer wire.Message, fd int) (*table.Table, error) {
	if what, absent := absences[answer.Kind]; absent && len(answer.Numbers) > 0 {
		return nil, j.absence(answer, what)
	}
	if answer.Kind == wire.Shared {
		return j.mapTable(fd)
	}
	blobs, ok := answer.Blobs(j.size)
	if !ok {
		return nil, fault.New(fault.Launch, "rank %d: the launcher's answer is malformed", j.rank)
	}
	return table.Of(blobs), nil
}

// absence prefers a death to what follows from it: the others leave init once they hear of one.
func (j *launched) absence(answer wire.Message, what string) error {
	ranks, among := answer.Numbers, answer.Numbers
	if answer.Kind == wire.Left {
		among = nil
	}
	if death, found := j.register.firstDeath(among); found && j.survives {
		ranks, what = []int{death.Rank}, death.Cause+" before init was complete; init needs every rank, also with --survive"
	}
	err := fault.New(fault.PeerFailed, "rank %d: rank %d %s", j.rank, ranks[0], what)
	err.Ranks = ranks
	return err
}

func (j *launched) mapTable(fd int) (*table.Table, error) {
	if fd == noDescriptor {
		return nil, fault.New(fault.System, "rank %d: no file descriptor is free for the ranks' addresses; raise `ulimit -n`", j.rank)
	}
	shared, err := table.Map(fd, j.size)
	if err != nil {
		return nil, fault.New(fault.System, "rank %d: cannot read the ranks' addresses: %v", j.rank, err)
	}
	return shared, nil
}

func (j *launched) Blame(ranks []int) {
	j.blameLock.Lock()
	defer j.blameLock.Unlock()
	// Each rank is named once, so a program that retries cannot fill the socket.
	var fresh []int
	for _, rank := range ranks {
		if !j.blamed[rank] {
			j.blamed[rank] = true
			fresh = append(fresh, rank)
		}
	}
	for some := range slices.Chunk(fresh, wire.MaxRequest/4) {
		_ = j.socket.send(wire.Message{Kind: wire.Blame, Numbers: some}, askInterval)
	}
}

func (j *launched) Abort(status int, message string) {
	text := message[:min(len(message), wire.MaxRequest-4)]
	if j.socket.send(wire.Message{Kind: wire.Abort, Numbers: []int{status}, Data: []byte(text)}, patience) != nil {
		printAbort(j.rank, status, message)
		os.Exit(ExitStatus(status))
	}
	// Leaving first would have the other ranks report a failed peer on top of the message.
	select {
	case <-j.aborting:
	case <-time.After(patience):
	}
	os.Exit(ExitStatus(status))
}

// exit gives the launcher a status that a wrapper may keep from it.
func (j *launched) exit(status int) {
	_ = j.socket.send(wire.Message{Kind: wire.Exiting, Numbers: []int{status}}, forever)
}

func (j *launched) Close() {
	if !j.closed.Swap(true) {
		current.CompareAndSwap(j, nil)
		j.register.wake()
		_ = j.socket.send(wire.Message{Kind: wire.Farewell}, forever) // without it, this rank has died
		j.socket.close()
		j.listening.Wait()
		select {
		case unread := <-j.answers:
			if unread.table != nil {
				unread.table.Close()
			}
		default:
		}
	}
}
