package boot

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
)

// socket is a connection to the launcher. It does without package net, which is slow to load.
type socket struct {
	file        *os.File
	launcherPID int // 0 from inside another PID namespace
}

// dial connects to an abstract address, and makes sure that this user is behind it.
func dial(address string) (*socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	pid, err := connect(fd, address)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return newSocket(fd, pid), nil
}

func newSocket(fd, launcherPID int) *socket {
	return &socket{file: os.NewFile(uintptr(fd), "launcher"), launcherPID: launcherPID}
}

func connect(fd int, address string) (pid int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: "@" + address})
	}
	if err != nil {
		return 0, err
	}
	if pid, err = launcherBehind(fd); err != nil {
		return 0, err
	}
	return pid, unix.SetNonblock(fd, true)
}

// launcherBehind returns the process at the other end of a socket, which must be this user's.
func launcherBehind(fd int) (pid int, err error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, fmt.Errorf("its socket belongs to user %d, and this is user %d", peer.Uid, os.Geteuid())
	}
	return int(peer.Pid), nil
}

// send writes a whole message, or gives up if the socket stays full for patience.
// Any goroutine may call it.
func (s *socket) send(message wire.Message, patience time.Duration) error {
	raw, err := s.file.SyscallConn()
	if err != nil {
		return err
	}
	if err := s.file.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	rest := message.Encode()
	var sendErr error
	err = raw.Write(func(fd uintptr) (done bool) {
		for len(rest) > 0 {
			sent, err := unix.SendmsgN(int(fd), rest, nil, nil, unix.MSG_NOSIGNAL)
			if err != nil {
				if errors.Is(err, unix.EAGAIN) {
					return false
				}
				sendErr = err
				break
			}
			rest = rest[sent:]
		}
		return true
	})
	return errors.Join(err, sendErr)
}

// close hangs up, even if a forked child still has the descriptor.
func (s *socket) close() {
	if raw, err := s.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
	_ = s.file.Close()
}
