package verbs

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"pmr/core/internal/words"
)

const orTCP = "or set PMR_PROVIDER=tcp"

var (
	errFlushed    = errors.New("the verbs connection was shut down by its device; see dmesg on both hosts")
	errUnanswered = errors.New("the peer does not answer over verbs: it has ended, or its port cannot be reached; " +
		"check the fabric, choose a port with PMR_VERBS_DEVICE and PMR_VERBS_GID, " + orTCP)
	errRefused = errors.New("the peer's verbs device refused access to its memory: the peer has freed it, or is ending")
)

// lockLimit is ulimit -l, and how much of it this network's registrations hold.
type lockLimit struct{ bytes, held uint64 }

func (l lockLimit) left() uint64 { return l.bytes - min(l.held, l.bytes) }

// explain words a failure to do something that locks memory.
func (l lockLimit) explain(action string, err error) error {
	if l.bytes == unix.RLIM_INFINITY || !errors.Is(err, unix.ENOMEM) && !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("cannot %s for verbs: %w; see dmesg for the device's reason, %s", action, err, orTCP)
	}
	held := ""
	if l.held > 0 {
		held = fmt.Sprintf(", with %s in use", words.Bytes(l.held))
	}
	return fmt.Errorf("cannot %s for verbs: ulimit -l is %s%s; raise it, %s", action, words.Bytes(l.bytes), held, orTCP)
}
