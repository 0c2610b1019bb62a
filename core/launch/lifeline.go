package launch

import (
	"os"

	"golang.org/x/sys/unix"
)

// lifeline has the kernel kill a process group when the launcher lets go, even by its own SIGKILL.
//
// It is a pipe that only the launcher holds. When one end closes, the kernel signals the owner of
// the other (O_ASYNC), and both ends name the group as the owner and SIGKILL as the signal. The
// kernel remembers the group itself, not its number, so a reused number is never hit.
type lifeline [2]int

func newLifeline() (*lifeline, error) {
	var ends lifeline
	return &ends, unix.Pipe2(ends[:], unix.O_CLOEXEC)
}

func (l *lifeline) tie(group int) error {
	for _, end := range l {
		for _, step := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), step[0], step[1]); err != nil {
				return os.NewSyscallError("tying it to the launcher", err)
			}
		}
	}
	return nil
}

// cut kills what is left of the group.
func (l *lifeline) cut() { closeAll(l[:]...) }
