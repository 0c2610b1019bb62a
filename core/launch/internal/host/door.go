package host

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/proc"
)

// door lets in ranks from other network namespaces, where the abstract address means nothing.
// It is a pair of datagram sockets. All ranks inherit one end, and a rank sends through it one
// end of a new stream pair, which then serves as any other connection does.
type door struct {
	inside  *net.UnixConn
	outside int

	// inherited is a rank's descriptors from 3 on, as ForkExec takes them. The door is the last.
	inherited []uintptr
}

// lowestDoor leaves alone the descriptors that a shell script may name.
const lowestDoor = 10

func openDoor(address string) (*door, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(ends[0]), "door")
	defer func() { _ = file.Close() }()
	// The name lets a rank recognise the door. Nobody can send to it but the other end.
	err = unix.Bind(ends[0], &unix.SockaddrUnix{Name: wire.DoorName(address)})
	var inside net.Conn
	if err == nil {
		inside, err = net.FileConn(file)
	}
	if err != nil {
		closeAll(ends[1])
		return nil, err
	}
	return &door{inside: inside.(*net.UnixConn), outside: ends[1], inherited: placeAt(3, ends[1])}, nil
}

// placeAt returns a rank's descriptors from first on, up to ours. That gets a number that none of the
// user's own inherited descriptors has.
func placeAt(first, ours int) (inherited []uintptr) {
	const closed = ^uintptr(0)
	for fd := uintptr(first); ; fd++ {
		flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0)
		switch {
		case err == nil && flags&unix.FD_CLOEXEC == 0:
			inherited = append(inherited, fd)
		case fd < lowestDoor:
			inherited = append(inherited, closed)
		default:
			return append(inherited, uintptr(ours))
		}
	}
}

// number is the door's descriptor in a rank.
func (d *door) number() int { return 2 + len(d.inherited) }

// accept returns the next connection that a rank sends, and ignores all else.
func (d *door) accept() (*net.UnixConn, error) {
	control := make([]byte, unix.CmsgSpace(4))
	for {
		_, length, flags, _, err := d.inside.ReadMsgUnix(make([]byte, 1), control)
		if err != nil {
			return nil, err
		}
		fds := proc.Descriptors(control[:length])
		if len(fds) == 0 && flags&unix.MSG_CTRUNC != 0 {
			return nil, unix.EMFILE
		}
		if len(fds) != 1 {
			closeAll(fds...)
			continue
		}
		if conn, err := adopt(fds[0]); conn != nil || errors.Is(err, unix.EMFILE) {
			return conn, err
		}
	}
}

// adopt takes over a descriptor, and returns it as a connection if it is a Unix socket.
func adopt(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "rank")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	unixConn, ok := conn.(*net.UnixConn)
	if err == nil && !ok {
		_ = conn.Close()
	}
	return unixConn, err
}

func (d *door) close() {
	_ = d.inside.Close()
	closeAll(d.outside)
}
