package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"pmr/core/internal/settings"
)

// A rank costs the launcher two pipes, a lifeline of two ends, and a connection.
const (
	descriptorsPerRank = 5
	spareDescriptors   = 28
)

func checkDescriptors(ranks int) *Failure {
	var limit unix.Rlimit // Go has raised the soft limit to the hard one, for this process alone
	need := ranks*descriptorsPerRank + spareDescriptors
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < uint64(need) {
		return failure(StatusFailed, "%d ranks need %d file descriptors, and the limit is %d; "+
			"raise `ulimit -n`, or start fewer ranks", ranks, need, limit.Cur)
	}
	return nil
}

// findProgram resolves a name as a shell would.
func findProgram(name string) (string, *Failure) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, nil
	case errors.Is(err, exec.ErrNotFound):
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			return "", failure(StatusNotFound, "cannot run %q: not found in PATH; for the file here, write ./%s", name, name)
		}
		return "", failure(StatusNotFound, "cannot run %q: not found in PATH", name)
	case errors.Is(err, fs.ErrNotExist):
		return "", failure(StatusNotFound, "cannot run %q: no such file", name)
	case errors.Is(err, fs.ErrPermission):
		return "", failure(StatusNotExecutable, "cannot run %q: permission denied; make it executable with chmod +x, "+
			"or put its interpreter before it", name)
	default:
		return "", failure(StatusNotExecutable, "cannot run %q: %v", name, errors.Unwrap(err))
	}
}

// startRanks starts every rank, or as many as it can before giving the job up.
// With shares, each inherits its CPUs from the calling thread, which must be locked.
func (j *job) startRanks(program string, shares [][]int) {
	if shares != nil {
		if allowed, err := allowedCPUs(); err == nil {
			defer func() { _ = bindThread(allowed) }()
		}
	}
	environ := j.sharedEnviron()
	for number := range j.options.Ranks {
		var err error
		if shares != nil {
			err = os.NewSyscallError("binding to CPUs", bindThread(shares[number]))
		}
		if err == nil {
			err = j.startRank(number, program, environ)
		}
		if err != nil {
			j.giveUp(startFailure(number, j.options.Command[0], err))
			return
		}
	}
}

func (j *job) sharedEnviron() []string {
	environ := slices.DeleteFunc(slices.Clone(j.options.Environ), func(entry string) bool {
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
		settings.SizeName+"="+strconv.Itoa(j.options.Ranks),
		settings.LauncherName+"="+j.server.address,
		settings.DoorName+"="+strconv.Itoa(j.server.door.number()),
		settings.SecretName+"="+j.server.secret)
}

func (j *job) startRank(number int, program string, environ []string) error {
	var files []uintptr
	for _, open := range []func() (int, error){
		func() (int, error) { return j.openStdin(number) },
		func() (int, error) { return j.openStream(j.output.stdout, number, j.output.terminal) },
		func() (int, error) { return j.openStream(j.output.stderr, number, nil) },
	} {
		fd, err := open()
		if err != nil {
			return err
		}
		defer closeAll(fd)
		files = append(files, uintptr(fd))
	}
	pid, err := syscall.ForkExec(program, j.options.Command, &syscall.ProcAttr{
		Env:   append(environ, settings.RankName+"="+strconv.Itoa(number)),
		Files: append(files, j.server.door.inherited...),
		// In a group of its own, a rank gets the terminal's signals once, through the launcher.
		// Pdeathsig covers the moment until the lifeline is tied.
		Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return err
	}
	r := &rank{number: number, pid: pid}
	j.ranks = append(j.ranks, r)
	j.running++
	err = r.groups.tie(pid)
	j.workers.Go(func() { j.watch(r) })
	return err
}

func startFailure(number int, name string, err error) *Failure {
	switch {
	case errors.Is(err, unix.ENOEXEC):
		return failure(StatusNotExecutable, "cannot run %q: it is not a program for this machine; "+
			"a script needs a #! line, or its interpreter before it", name)
	case errors.Is(err, unix.ENOENT):
		return failure(StatusNotFound, "cannot run %q: its interpreter is missing; check its #! line, "+
			"also for a Windows line ending", name)
	case errors.Is(err, unix.EACCES):
		return failure(StatusNotExecutable, "cannot run %q: %v", name, err)
	case errors.Is(err, unix.EMFILE):
		return failure(StatusFailed, "cannot start rank %d: out of file descriptors; raise `ulimit -n`, or start fewer ranks", number)
	case errors.Is(err, unix.EAGAIN):
		return failure(StatusFailed, "cannot start rank %d: too many processes; raise `ulimit -u`, or start fewer ranks", number)
	default:
		return failure(StatusFailed, "cannot start rank %d, %q: %v", number, name, err)
	}
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
