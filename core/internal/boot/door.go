package boot

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
)

// findDoor returns the inherited descriptor that leads to the launcher from any network namespace.
// The program may have closed it or reused its number, so it is known by its peer's name.
func findDoor(number, address string) (fd int, found bool) {
	fd, err := strconv.Atoi(number)
	if err != nil {
		return 0, false
	}
	peer, _ := unix.Getpeername(fd)
	name, ok := peer.(*unix.SockaddrUnix)
	return fd, ok && name.Name == wire.DoorName(address)
}

// knock makes a connection by sending its other end through the door, which stays as it is:
// a later init needs it, and so do the other ranks.
func knock(door int) (*socket, error) {
	pid, err := launcherBehind(door)
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(ends[1]) }()
	for {
		err = unix.Sendmsg(door, []byte{0}, unix.UnixRights(ends[1]), nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		switch {
		case err == nil:
			return newSocket(ends[0], pid), nil
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(door), Events: unix.POLLOUT}}, -1)
		default:
			_ = unix.Close(ends[0])
			return nil, err
		}
	}
}
