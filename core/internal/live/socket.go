package live

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
)

// A connection carries one question and its answer, as JSON. Both ends make sure that the other is the same user.
// A rank is a guest in its process, so this does without package net, and raises no SIGPIPE.

const (
	socketKind   = unix.SOCK_STREAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	backlog      = 64
	mostQuestion = 1 << 10
	// talkTime is for a question to arrive, and for an answer to be read.
	talkTime = 10 * time.Second
	// retryTime passes before another accept, when descriptors have run out.
	retryTime = 100 * time.Millisecond
)

var errStranger = errors.New("it belongs to another user")

// Listener answers at an address.
type Listener struct {
	file      *os.File
	closed    chan struct{}
	accepting sync.WaitGroup
}

// Listen has each question answered on a goroutine of its own.
func Listen(launcher, rank int, answer func(Question) Snapshot) (*Listener, error) {
	fd, err := unix.Socket(unix.AF_UNIX, socketKind, 0)
	if err != nil {
		return nil, err
	}
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: ownAddress(launcher, rank).name()}); err == nil {
		err = unix.Listen(fd, backlog)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	l := &Listener{file: os.NewFile(uintptr(fd), "live"), closed: make(chan struct{})}
	l.accepting.Go(func() { l.serve(answer) })
	return l, nil
}

func (l *Listener) serve(answer func(Question) Snapshot) {
	for {
		fd, err := l.accept()
		if err != nil {
			select {
			case <-l.closed:
				return
			case <-time.After(retryTime):
			}
		} else if _, same := proc.SameUser(fd); same {
			go reply(os.NewFile(uintptr(fd), "asker"), answer)
		} else {
			_ = unix.Close(fd)
		}
	}
}

func (l *Listener) accept() (fd int, err error) {
	raw, err := l.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	waitErr := raw.Read(func(listener uintptr) (done bool) {
		fd, _, err = unix.Accept4(int(listener), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		return !errors.Is(err, unix.EAGAIN)
	})
	return fd, cmp.Or(waitErr, err)
}

func reply(conn *os.File, answer func(Question) Snapshot) {
	defer func() { _ = conn.Close() }()
	var question Question
	if conn.SetDeadline(time.Now().Add(talkTime)) != nil || json.NewDecoder(io.LimitReader(conn, mostQuestion)).Decode(&question) != nil {
		return
	}
	snapshot := answer(question)
	if conn.SetDeadline(time.Now().Add(talkTime)) == nil {
		_ = send(conn, snapshot) // the asker has left
	}
}

// Close refuses further questions, even if a forked child still has the descriptor. It may be given nil.
func (l *Listener) Close() {
	if l == nil {
		return
	}
	close(l.closed)
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
	_ = l.file.Close()
	l.accepting.Wait()
}

// Ask gives up after a limit.
func (a Address) Ask(question Question, limit time.Duration) (snapshot Snapshot, err error) {
	fd, err := unix.Socket(unix.AF_UNIX, socketKind, 0)
	if err != nil {
		return snapshot, err
	}
	err = unix.Connect(fd, &unix.SockaddrUnix{Name: a.name()})
	conn := os.NewFile(uintptr(fd), "job")
	defer func() { _ = conn.Close() }()
	if err != nil {
		return snapshot, err
	}
	if _, same := proc.SameUser(fd); !same {
		return snapshot, errStranger
	}
	if err = cmp.Or(conn.SetDeadline(time.Now().Add(limit)), send(conn, question)); err == nil {
		err = json.NewDecoder(conn).Decode(&snapshot)
	}
	return snapshot, err
}

// AskRank is Ask at a rank's address. It returns the job's size too, or 0.
func (a Address) AskRank(question Question) (rank Rank, size int) {
	rank = Rank{Number: a.Rank, PID: a.PID}
	var err error
	rank.Examine(func() (Report, error) {
		var snapshot Snapshot
		if snapshot, err = a.Ask(question, question.Patience); err != nil || len(snapshot.Ranks) != 1 {
			return Report{}, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		size = snapshot.Size
		return snapshot.Ranks[0].Report, nil
	})
	if rank.State == Silent && HasLeft(err) {
		rank.State = Finalized
	}
	return rank, size
}

// HasLeft reports whether Ask has failed because nobody answers at the address any longer.
func HasLeft(err error) bool {
	return slices.ContainsFunc([]error{unix.ECONNREFUSED, unix.ECONNRESET, unix.EPIPE, io.EOF, io.ErrUnexpectedEOF},
		func(end error) bool { return errors.Is(err, end) })
}

func send(conn *os.File, value any) error {
	rest, err := json.Marshal(value)
	if err != nil {
		return err
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	waitErr := raw.Write(func(fd uintptr) (done bool) {
		for err = nil; len(rest) > 0 && err == nil; {
			var sent int
			sent, err = unix.SendmsgN(int(fd), rest, nil, nil, unix.MSG_NOSIGNAL)
			rest = rest[sent:]
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(waitErr, err)
}
