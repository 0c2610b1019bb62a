package bridge

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// The channels other than the ranks' replies, which have their ranks' numbers. pmr/_job.py has these too.
const (
	stdoutChannel  = -1
	stderrChannel  = -2
	verdictChannel = -3
	maxPayload     = 64 << 10
)

// caller is the Python thread that waits for a job, at the other end of a socket that keeps packets apart.
// It gets packets that begin with a channel's number, sends a signal's number as one byte, and kills
// the job by hanging up. So Go never calls Python, and Python never waits inside Go.
type caller struct {
	conn    *net.UnixConn
	signals chan os.Signal
	over    chan struct{}
}

func duplicate(fd int) (*os.File, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, os.NewSyscallError("copying a descriptor", err)
	}
	return os.NewFile(uintptr(copied), "from Python"), nil
}

func newCaller(socket int) (*caller, error) {
	file, err := duplicate(socket)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	c := &caller{conn: conn.(*net.UnixConn), signals: make(chan os.Signal), over: make(chan struct{})}
	go c.listen()
	return c, nil
}

func (c *caller) listen() {
	for number := make([]byte, 1); ; {
		_, err := c.conn.Read(number)
		if err != nil {
			number[0] = byte(unix.SIGKILL)
		}
		select {
		case c.signals <- syscall.Signal(number[0]):
		case <-c.over:
		}
		if err != nil {
			return
		}
	}
}

// finish sends the verdict, and lets go of the socket before the caller can see its end.
func (c *caller) finish(verdict []byte) {
	close(c.over)
	_, _ = c.channel(verdictChannel).Write(verdict)
	// A child that the caller has forked may hold the socket open.
	_, _ = c.conn.CloseRead(), c.conn.CloseWrite()
	_ = c.conn.Close()
}

func (c *caller) channel(number int) io.WriteCloser { return channel{c.conn, int32(number)} }

type channel struct {
	conn   *net.UnixConn
	number int32
}

func (c channel) Write(data []byte) (int, error) {
	header := binary.NativeEndian.AppendUint32(nil, uint32(c.number))
	for payload := range slices.Chunk(data, maxPayload) {
		// One writev makes one packet.
		if _, err := (&net.Buffers{header, payload}).WriteTo(c.conn); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (channel) Close() error { return nil }
