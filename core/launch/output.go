package launch

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	readBytes = 32 << 10
	// promptDelay is how long rank 0's unfinished line is held before it is taken for a prompt.
	promptDelay = 50 * time.Millisecond
	// longLine is the most that is held of a line; a longer one is written as it comes.
	longLine = 1 << 20
	// maxPipeBytes is the most that an unprivileged process can make a pipe hold, by default.
	maxPipeBytes = 1 << 20
)

// output carries the ranks' stdout and stderr to the launcher's.
type output struct {
	stdout, stderr *sink         // the same, if both lead to one file
	terminal       *unix.Winsize // stdout's size, if it is a terminal
	streams        []*stream
	open           int // streams that have not ended
}

func newOutput(stdout, stderr io.Writer) *output {
	o := &output{stdout: newSink(stdout), stderr: newSink(stderr)}
	outFile, _ := stdout.(*os.File)
	errFile, _ := stderr.(*os.File)
	if outFile != nil {
		o.terminal = terminalSize(outFile)
	}
	outInfo, outErr := outFile.Stat()
	errInfo, errErr := errFile.Stat()
	if outErr == nil && errErr == nil && os.SameFile(outInfo, errInfo) {
		o.stderr = o.stdout
	}
	return o
}

// finish has every stream end once its pipe is empty, even if a writer is left.
func (o *output) finish() {
	for _, s := range o.streams {
		s.finishing.Store(true)
		_ = s.pipe.SetReadDeadline(time.Now())
	}
}

func (o *output) err() error { return cmp.Or(o.stdout.failure(), o.stderr.failure()) }

// openStream starts to carry one output of a rank, and returns the descriptor for the rank.
func (j *job) openStream(to *sink, rank int, terminal *unix.Winsize) (int, error) {
	ours, theirs, err := openChannel(terminal)
	if err != nil {
		return 0, err
	}
	if err := unix.SetNonblock(ours, true); err != nil {
		closeAll(ours, theirs)
		return 0, err
	}
	s := &stream{pipe: os.NewFile(uintptr(ours), "rank output"), to: to, mayPrompt: rank == 0}
	j.output.streams = append(j.output.streams, s)
	j.output.open++
	go func() {
		s.carry()
		j.post(func() { j.output.open-- })
	}()
	return theirs, nil
}

// openChannel returns the reading and the writing end of a pipe or, so that C's stdio flushes
// each line as it would without the launcher, of a pseudo-terminal while the system has any.
func openChannel(terminal *unix.Winsize) (reader, writer int, err error) {
	if terminal != nil {
		if reader, writer, err = openPseudoTerminal(terminal); err == nil {
			return reader, writer, nil
		}
	}
	var ends [2]int
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends[0], ends[1], err
}

// stream cuts one output of one rank into lines.
type stream struct {
	source
	pipe      *os.File
	to        *sink
	mayPrompt bool
	finishing atomic.Bool

	held  []byte    // the line so far
	begun bool      // some of that line is written already
	due   time.Time // when held is written even if unfinished; zero for never
}

// carry runs until the pipe ends or the sink fails. Closing the pipe then tells the rank of the
// failure, as SIGPIPE.
func (s *stream) carry() {
	buffer := make([]byte, readBytes)
	for {
		_ = s.pipe.SetReadDeadline(s.due)
		if s.finishing.Load() { // looked at after the line above, which may undo finish's deadline
			s.drain(buffer)
			break
		}
		count, err := s.pipe.Read(buffer)
		switch {
		case err == nil:
			err = s.take(buffer[:count])
		case errors.Is(err, os.ErrDeadlineExceeded) && s.finishing.Load():
			err = nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = s.release(len(s.held))
		}
		if err != nil {
			break
		}
	}
	_ = s.pipe.Close()
	_ = s.release(len(s.held)) // the sink keeps its error
	s.to.end(&s.source)
}

// drain takes what is in the pipe now.
func (s *stream) drain(buffer []byte) {
	raw, err := s.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < maxPipeBytes; {
			count, _ := unix.Read(int(fd), buffer)
			if count <= 0 || s.take(buffer[:count]) != nil {
				return
			}
			total += count
		}
	})
}

func (s *stream) take(text []byte) error {
	s.held = append(s.held, text...)
	var err error
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		err = s.release(len(s.held) - len(text) + last + 1)
	} else if len(s.held) >= longLine {
		err = s.release(len(s.held))
	}
	if len(s.held) > 0 && s.due.IsZero() && (s.mayPrompt || s.begun) {
		s.due = time.Now().Add(promptDelay)
	}
	return err
}

// release writes the first count bytes that are held.
func (s *stream) release(count int) error {
	s.due = time.Time{}
	if count == 0 {
		return nil
	}
	s.begun = s.held[count-1] != '\n'
	err := s.to.write(&s.source, s.held[:count])
	s.held = s.held[:copy(s.held, s.held[count:])]
	return err
}
