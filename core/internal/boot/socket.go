package boot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/proc"
)

// socket is a connection to the launcher. It does without package net, which is slow to load.
type socket struct {
	file        *os.File
	sending     sync.Mutex // lest one sender's deadline cut another's short
	launcherPID int        // 0 from inside another PID namespace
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

// forever is the patience of a message that the launcher must get. One that has gone ends the wait.
const forever = 100 * 365 * 24 * time.Hour

// send writes a whole message, or gives up if the socket stays full for patience.
// Any goroutine may call it.
func (s *socket) send(message wire.Message, patience time.Duration) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	raw, err := s.file.SyscallConn()
	if err != nil {
		return err
	}
	// A deadline that was set now could pass before the first try, if this process is stopped.
	if err := s.file.SetWriteDeadline(time.Time{}); err != nil {
		return err
	}
	rest, full := message.Encode(), false
	var sendErr error
	err = raw.Write(func(fd uintptr) (done bool) {
		for len(rest) > 0 {
			sent, err := unix.SendmsgN(int(fd), rest, nil, nil, unix.MSG_NOSIGNAL)
			if err != nil {
				if errors.Is(err, unix.EAGAIN) {
					if !full {
						full, _ = true, s.file.SetWriteDeadline(time.Now().Add(patience))
					}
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

// noDescriptor stands for one that was not sent, or for which this process had no room.
const noDescriptor = -1

// receive reads a message, and the descriptor that came with it, which is the caller's to close.
func (s *socket) receive(limit int) (message wire.Message, fd int, err error) {
	raw, err := s.file.SyscallConn()
	if err != nil {
		return message, noDescriptor, err
	}
	reader := rightsReader{raw: raw, fd: noDescriptor}
	message, err = wire.Read(&reader, limit)
	return message, reader.fd, err
}

// rightsReader reads a socket, and keeps the first descriptor that comes with the bytes.
type rightsReader struct {
	raw syscall.RawConn
	fd  int
}

func (r *rightsReader) Read(buffer []byte) (count int, err error) {
	control := make([]byte, unix.CmsgSpace(4))
	var length int
	waitErr := r.raw.Read(func(fd uintptr) (done bool) {
		count, length, _, _, err = unix.Recvmsg(int(fd), buffer, control, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err != nil {
		return 0, err
	}
	for _, fd := range proc.Descriptors(control[:length]) {
		if r.fd == noDescriptor {
			r.fd = fd
		} else {
			_ = unix.Close(fd)
		}
	}
	if count == 0 {
		return 0, io.EOF
	}
	return count, nil
}

// close hangs up, even if a forked child still has the descriptor.
func (s *socket) close() {
	if raw, err := s.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
	_ = s.file.Close()
}
