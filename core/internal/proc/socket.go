package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// SameUser returns the process at the other end of a Unix socket, and whether it is this user's.
func SameUser(socket int) (pid int, same bool) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, false
	}
	return int(peer.Pid), int(peer.Uid) == os.Geteuid()
}

// Descriptors returns those that came with a message on a Unix socket, given its control data.
func Descriptors(control []byte) (fds []int) {
	if messages, _ := unix.ParseSocketControlMessage(control); len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	return fds
}
