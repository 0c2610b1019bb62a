package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"pmr/core/internal/settings"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/output"
)

// A rank costs its host two pipes, a lifeline of two ends, and a connection. An agent costs the
// launcher three pipes and a pidfd.
const (
	descriptorsPerRank  = 5
	descriptorsPerAgent = 4
	spareDescriptors    = 28
)

// CheckDescriptors makes sure that this process can hold that many ranks, and links to that many agents.
func CheckDescriptors(ranks, agents int) *message.Failure {
	var limit unix.Rlimit // Go has raised the soft limit to the hard one, for this process alone
	need := ranks*descriptorsPerRank + agents*descriptorsPerAgent + spareDescriptors
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < uint64(need) {
		what := fmt.Sprint(ranks, " ranks")
		if agents > 0 {
			what += fmt.Sprintf(" here and the links to %d other hosts", agents)
		}
		return message.Fail(message.StatusFailed, "%s need %d file descriptors, and the limit is %d; "+
			"raise `ulimit -n`, or start fewer ranks", what, need, limit.Cur)
	}
	return nil
}

// start starts the ranks from a thread of their own, since they inherit its CPUs and are killed if
// it ends.
func (h *Host) start() {
	started := make(chan struct{})
	h.workers.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		h.startRanks()
		close(started)
		<-h.ctx.Done()
	})
	<-started
	h.reportStarted()
	h.reportIfIdle()
}

// startRanks starts every rank, or as many as it can before giving the job up.
func (h *Host) startRanks() {
	if h.shares != nil {
		if allowed, err := allowedCPUs(); err == nil {
			defer func() { _ = bindThread(allowed) }()
		}
	}
	environ := h.sharedEnviron()
	for place, number := range h.job.Ranks {
		var err error
		if h.shares != nil {
			err = os.NewSyscallError("binding to CPUs", bindThread(h.shares[place]))
		}
		if err == nil {
			err = h.startRank(place, number, environ)
		}
		if err != nil {
			h.giveUp(startFailure(number, h.job.Command[0], err))
			return
		}
	}
}

func (h *Host) sharedEnviron() []string {
	environ := slices.DeleteFunc(slices.Clone(h.job.Environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return settings.SetByLauncher(name)
	})
	// Both runtimes would hold their output back, as it goes to a pipe.
	for _, unbuffered := range []string{"PYTHONUNBUFFERED=", "GFORTRAN_UNBUFFERED_PRECONNECTED="} {
		if !slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, unbuffered) }) {
			environ = append(environ, unbuffered+"1")
		}
	}
	return append(environ,
		settings.SizeName+"="+strconv.Itoa(h.job.Size),
		settings.LauncherName+"="+h.server.address,
		settings.DoorName+"="+strconv.Itoa(h.server.door.number()),
		settings.SecretName+"="+h.server.secret)
}

func (h *Host) startRank(place, number int, environ []string) error {
	var stdin *os.File
	if number == 0 {
		stdin = h.wiring.Stdin
	}
	var files []uintptr
	for _, open := range []func() (int, error){
		func() (int, error) { return output.OpenInput(stdin) },
		func() (int, error) { return h.openStream(h.wiring.Output(number, false), h.job.Terminal, number == 0) },
		func() (int, error) { return h.openStream(h.wiring.Output(number, true), nil, number == 0) },
	} {
		fd, err := open()
		if err != nil {
			return err
		}
		defer closeAll(fd)
		files = append(files, uintptr(fd))
	}
	inherited := h.server.door.inherited
	if h.job.Replies {
		fd, err := h.openStream(h.wiring.Reply(number), nil, false)
		if err != nil {
			return err
		}
		defer closeAll(fd)
		files, inherited = append(files, uintptr(fd)), inherited[1:]
	}
	environ, files, err := h.offerSpool(environ, append(files, inherited...))
	if err != nil {
		return err
	}
	pid, err := syscall.ForkExec(h.job.Program, h.job.Command, &syscall.ProcAttr{
		Env:   slices.Concat(environ, h.holdEnviron(number), []string{settings.RankName + "=" + strconv.Itoa(number)}),
		Files: files,
		// In a group of its own, a rank gets the terminal's signals once, through the launcher.
		// Pdeathsig covers the moment until the lifeline is tied.
		Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return err
	}
	r := &rank{place: place, number: number, pid: pid, stopWatching: sync.OnceFunc(h.workers.Done)}
	h.ranks = append(h.ranks, r)
	h.running++
	err = r.groups.tie(pid)
	h.workers.Add(1)
	go h.watch(r)
	return err
}

// openStream starts to carry one output of a rank, and returns the descriptor for the rank.
func (h *Host) openStream(to io.WriteCloser, terminal *unix.Winsize, mayPrompt bool) (int, error) {
	stream, fd, err := output.Open(to, terminal, mayPrompt)
	if err != nil {
		return 0, err
	}
	h.streams = append(h.streams, stream)
	h.openStreams++
	go func() {
		stream.Carry()
		h.post(func() { h.openStreams-- })
	}()
	return fd, nil
}

func startFailure(number int, name string, err error) *message.Failure {
	switch {
	case errors.Is(err, unix.ENOEXEC):
		return message.Fail(message.StatusNotExecutable, "cannot run %q: it is not a program for this machine; "+
			"a script needs a #! line, or its interpreter before it", name)
	case errors.Is(err, unix.ENOENT):
		return message.Fail(message.StatusNotFound, "cannot run %q: its interpreter is missing; check its #! line, "+
			"also for a Windows line ending", name)
	case errors.Is(err, unix.EACCES):
		return message.Fail(message.StatusNotExecutable, "cannot run %q: %v", name, err)
	case errors.Is(err, unix.EMFILE):
		return message.Fail(message.StatusFailed, "cannot start rank %d: out of file descriptors; raise `ulimit -n`, or start fewer ranks", number)
	case errors.Is(err, unix.EAGAIN):
		return message.Fail(message.StatusFailed, "cannot start rank %d: too many processes; raise `ulimit -u`, or start fewer ranks", number)
	default:
		return message.Fail(message.StatusFailed, "cannot start rank %d, %q: %v", number, name, err)
	}
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
