package host

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
	"pmr/core/launch/internal/queue"
)

const (
	// maxStrangers bounds the connections that have yet to show the secret.
	maxStrangers = 64
	// greetingTime is how long one of them is safe from being pushed out by a newer one.
	greetingTime = 250 * time.Millisecond
)

// server takes the ranks' connections, and turns their messages into the host's events.
type server struct {
	host     *Host
	address  string // abstract, so there is no file to leave behind; any user can see it
	secret   string
	listener *net.UnixListener
	door     *door
	greeted  chan struct{} // a stranger has become known, or has left

	lock      sync.Mutex
	stopped   bool
	strangers []*member        // the oldest first
	members   map[*member]bool // every connection that is being read, strangers included
}

// member is one connection.
type member struct {
	conn    *net.UnixConn
	pid     int
	arrived time.Time
	outbox  *queue.Queue[[]byte]

	// For the host's goroutine, once it is admitted:
	rank         *rank
	version      int
	network      string
	process      proc.Process
	init         int // as in a message.Death; 0 until it has had a table
	stopWatching func()
	asked        map[int]chan []byte // by serial, the questions that it has yet to answer

	farewell bool
	exiting  bool // with status
	status   int
	drained  bool // all that it sent is handled
	gone     bool // its program has ended
}

func listen(h *Host) (*server, error) {
	s := &server{
		host: h, address: "pmr-" + rand.Text(), secret: rand.Text(),
		greeted: make(chan struct{}, 1), members: map[*member]bool{},
	}
	var err error
	if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: "@" + s.address}); err != nil {
		return nil, err
	}
	if s.door, err = openDoor(s.address); err != nil {
		_ = s.listener.Close()
		return nil, err
	}
	h.workers.Go(func() { s.accept(s.listener.AcceptUnix) })
	h.workers.Go(func() { s.accept(s.door.accept) })
	return s, nil
}

func (s *server) accept(next func() (*net.UnixConn, error)) {
	for {
		conn, err := next()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil && s.dropStranger(1):
			continue
		case err != nil:
			s.host.post(func() {
				s.host.giveUp(message.Fail(message.StatusFailed, "cannot take a rank's connection: %v; check `ulimit -n`", err))
			})
			return
		}
		pid, ours := sameUser(conn)
		if !ours {
			_ = conn.Close()
			continue
		}
		s.dropStranger(maxStrangers)
		s.register(&member{conn: conn, pid: pid, arrived: time.Now(), outbox: queue.New[[]byte]()})
	}
}

func sameUser(conn *net.UnixConn) (pid int, same bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { pid, same = proc.SameUser(int(fd)) }) // a closed socket is nobody's
	}
	return pid, same
}

// dropStranger makes room if there are at least that many strangers, and reports whether there were.
func (s *server) dropStranger(limit int) (crowded bool) {
	for {
		s.lock.Lock()
		if len(s.strangers) < limit {
			s.lock.Unlock()
			return crowded
		}
		oldest := s.strangers[0]
		s.lock.Unlock()
		crowded = true
		select {
		case <-s.greeted:
		case <-time.After(time.Until(oldest.arrived.Add(greetingTime))):
			if s.forgetStranger(oldest) {
				oldest.close()
			}
		}
	}
}

func (s *server) forgetStranger(m *member) (found bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	index := slices.Index(s.strangers, m)
	if index < 0 {
		return false
	}
	s.strangers = slices.Delete(s.strangers, index, index+1)
	select {
	case s.greeted <- struct{}{}:
	default:
	}
	return true
}

func (s *server) register(m *member) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.stopped {
		m.close()
		return
	}
	s.strangers = append(s.strangers, m)
	s.members[m] = true
	ended := make(chan struct{})
	s.host.workers.Go(func() { m.write(ended) })
	s.host.workers.Go(func() {
		s.read(m)
		close(ended)
		s.host.post(func() {
			s.lock.Lock()
			delete(s.members, m)
			s.lock.Unlock()
			m.close()
			s.host.leave(m)
		})
	})
}

// read runs until the connection ends or breaks the protocol.
func (s *server) read(m *member) {
	hello, err := wire.Read(m.conn, wire.MaxHello)
	if !s.forgetStranger(m) || err != nil || hello.Kind != wire.Hello || len(hello.Numbers) < 2 ||
		subtle.ConstantTimeCompare(hello.Data, []byte(s.secret)) != 1 {
		return
	}
	s.host.post(func() { s.host.admit(m, hello.Numbers[0], hello.Numbers[1]) })
	for {
		request, err := wire.Read(m.conn, wire.MaxRequest)
		if err != nil {
			return
		}
		s.host.post(func() { s.host.handle(m, request) })
	}
}

// stop takes no more connections, and lets the open ones end after what they have sent.
func (s *server) stop() {
	_ = s.listener.Close()
	s.door.close()
	s.lock.Lock()
	defer s.lock.Unlock()
	s.stopped = true
	for m := range s.members {
		_ = m.conn.CloseRead()
	}
}

// hangUp ends the connections that are left after stop.
func (s *server) hangUp() {
	s.lock.Lock()
	defer s.lock.Unlock()
	for m := range s.members {
		m.close()
	}
}

// idle reports whether every connection has ended, and its messages are handled.
func (s *server) idle() bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.members) == 0
}

// send queues encoded messages without holding up the host, as the rank may be stopped.
func (m *member) send(encoded []byte) { m.outbox.Put(encoded) }

func (m *member) write(ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-m.outbox.Filled():
			if encoded, found := m.outbox.Take(); found {
				_, _ = m.conn.Write(encoded)
			}
		}
	}
}

// close hangs up, which kills a process that is still joined.
func (m *member) close() { _ = m.conn.Close() }

// connected asks the kernel, since the reader's report of a hang-up may still be on its way.
func (m *member) connected() (open bool) {
	if raw, err := m.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			watched := []unix.PollFd{{Fd: int32(fd)}}
			for _, err := unix.Poll(watched, 0); errors.Is(err, unix.EINTR); {
				_, err = unix.Poll(watched, 0)
			}
			open = watched[0].Revents&unix.POLLHUP == 0
		})
	}
	return open
}
