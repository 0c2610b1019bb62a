package tcp

import (
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxPieces is Linux's IOV_MAX.
const maxPieces = 1024

// transfers is the data path. The socket never blocks, so Go's scheduler need not hear of the calls.
type transfers struct {
	header unix.Msghdr
	vector []unix.Iovec
}

func tune(fd int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

func (t *transfers) send(fd int, pieces [][]byte) (int, error) {
	n, errno := t.call(unix.SYS_SENDTO, unix.SYS_SENDMSG, fd, pieces, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	if errno != 0 {
		return 0, failure(errno)
	}
	return n, nil
}

func (t *transfers) receive(fd int, pieces [][]byte) (int, error) {
	for len(pieces) > 0 && len(pieces[0]) == 0 { // with no room, 0 would not mean the end
		pieces = pieces[1:]
	}
	n, errno := t.call(unix.SYS_RECVFROM, unix.SYS_RECVMSG, fd, pieces, unix.MSG_DONTWAIT)
	if errno != 0 {
		return 0, failure(errno)
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// call uses the plain call where it will do, since the kernel has less to copy and check for it.
func (t *transfers) call(plain, vectored uintptr, fd int, pieces [][]byte, flags uintptr) (int, unix.Errno) {
	switch len(pieces) {
	case 0:
		return 0, unix.EAGAIN
	case 1:
		n, _, errno := unix.RawSyscall6(plain, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(pieces[0]))),
			uintptr(len(pieces[0])), flags, 0, 0)
		return int(n), errno
	}
	t.vector = t.vector[:0]
	for i, piece := range pieces[:min(len(pieces), maxPieces)] {
		t.vector = append(t.vector, unix.Iovec{Base: unsafe.SliceData(piece)})
		t.vector[i].SetLen(len(piece))
	}
	t.header.Iov = &t.vector[0]
	t.header.SetIovlen(len(t.vector))
	n, _, errno := unix.RawSyscall(vectored, uintptr(fd), uintptr(unsafe.Pointer(&t.header)), flags)
	clear(t.vector)
	return int(n), errno
}

func failure(errno unix.Errno) error {
	if errno == unix.EAGAIN || errno == unix.EINTR {
		return nil
	}
	return errno
}
