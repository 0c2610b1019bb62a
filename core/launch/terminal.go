package launch

import (
	"errors"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// backgroundPause is how often a job in the background looks whether it has the terminal again.
const backgroundPause = 100 * time.Millisecond

// terminalSize returns nil for a file that is not a terminal.
func terminalSize(file *os.File) *unix.Winsize {
	size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return nil
	}
	return size
}

// openPseudoTerminal returns both ends of a terminal that passes output on unchanged.
func openPseudoTerminal(size *unix.Winsize) (reader, writer int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if reader, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return 0, 0, err
	}
	modes, err := unix.IoctlGetTermios(reader, unix.TCGETS)
	if err == nil {
		modes.Oflag &^= unix.OPOST
		err = errors.Join(
			unix.IoctlSetTermios(reader, unix.TCSETS, modes),
			unix.IoctlSetWinsize(reader, unix.TIOCSWINSZ, size),
			unix.IoctlSetPointerInt(reader, unix.TIOCSPTLCK, 0))
	}
	if err == nil {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(reader), unix.TIOCGPTPEER, flags)
		if errno == 0 {
			return reader, int(peer), nil
		}
		err = errno
	}
	closeAll(reader)
	return 0, 0, err
}

// openStdin returns the descriptor for a rank's stdin. Rank 0 gets a pipe or a file itself, so
// that nothing is read that it did not ask for. A terminal is relayed, as a rank's process group
// is never in the foreground.
func (j *job) openStdin(rank int) (int, error) {
	stdin := j.options.Stdin
	if rank != 0 || stdin == nil {
		return unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if terminalSize(stdin) == nil {
		return unix.FcntlInt(stdin.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	go relayTerminal(stdin, os.NewFile(uintptr(ends[1]), "stdin of rank 0"))
	return ends[0], nil
}

// relayTerminal copies what is typed to a pipe, until the input ends or the pipe has no reader.
func relayTerminal(terminal, pipe *os.File) {
	defer func() { _ = pipe.Close() }()

	// With SIGTTIN blocked, a read in the background fails instead of stopping the launcher.
	// The thread is never unlocked, so its mask ends with it.
	runtime.LockOSThread()
	var blocked unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTIN - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil)

	buffer := make([]byte, 4096)
	for {
		watched := []unix.PollFd{{Fd: int32(terminal.Fd()), Events: unix.POLLIN}, {Fd: int32(pipe.Fd())}}
		if _, err := unix.Poll(watched, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || watched[1].Revents != 0 {
			return
		}
		count, err := terminal.Read(buffer)
		if errors.Is(err, unix.EIO) && watched[0].Revents&unix.POLLHUP == 0 {
			time.Sleep(backgroundPause)
			continue
		}
		if err == nil {
			_, err = pipe.Write(buffer[:count])
		}
		if err != nil {
			return
		}
	}
}
