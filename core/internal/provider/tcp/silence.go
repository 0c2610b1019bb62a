package tcp

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/control/gate"
)

// readsPerCheck keeps the check's system call out of short waits.
const readsPerCheck = 4096

// silence notices a data socket whose network is lost while the control plane's is not. The kernel
// would retransmit for a quarter of an hour, and TCP_USER_TIMEOUT would also end a stopped rank
// whose window is full.
type silence struct {
	emptyReads int
	since      time.Time // when it was first seen retransmitting
}

func (s *silence) checkSoon() { s.emptyReads = readsPerCheck }

// check follows a read that found nothing.
func (s *silence) check(fd int) error {
	if s.emptyReads++; s.emptyReads < readsPerCheck {
		return nil
	}
	s.emptyReads = 0
	var info unix.TCPInfo
	switch ok := readInfo(fd, &info); {
	case !ok || info.Retransmits == 0:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	case min(time.Since(s.since), time.Duration(info.Last_ack_recv)*time.Millisecond) > gate.Silence:
		return fmt.Errorf("its host has acknowledged no data for %v; check the network between the hosts", gate.Silence)
	}
	return nil
}

// readInfo does not allocate, as package unix's function would.
func readInfo(fd int, info *unix.TCPInfo) bool {
	size := uint32(unix.SizeofTCPInfo)
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(info)), uintptr(unsafe.Pointer(&size)), 0)
	return errno == 0
}
