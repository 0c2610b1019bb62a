package control

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
)

// Peer is another process, or this one.
type Peer struct {
	Address
	node    *Node
	fate    atomic.Int32
	pid     atomic.Int32
	cause   atomic.Pointer[error]
	fenced  atomic.Bool
	trouble complaint

	// Guarded by node.mu.
	outlet  *socket // the one socket that we write to, which keeps messages in order
	backlog []packet
	pidfd   int
	pokes   int // unanswered: the one that was sent, and one more that is due
	standing

	// Likewise, for a peer on another host.
	secret   string // Address lacks it if the peer dialled in first
	location Location
	stopDial context.CancelFunc // set by the one dial
	proposed bool               // our dial has sent its name, so the peer may keep it
}

// PID returns the peer's process id as this process sees it, or 0.
func (p *Peer) PID() int { return int(p.pid.Load()) }

// IsSelf reports whether the peer is this process.
func (p *Peer) IsSelf() bool { return p.Socket == p.node.address.Socket }

// SameHost reports whether the peer can share memory with this process.
func (p *Peer) SameHost() bool { return p.Host == p.node.address.Host }

// Send queues a message, with a copy of the descriptor unless that is NoFile. It never waits for
// the peer, and a message to one that is gone is dropped.
func (p *Peer) Send(topic string, body any, fd int) error {
	message := packet{Encode(topic, body), NoFile}
	if len(message.data) > maxMessageBytes {
		return fmt.Errorf("a %s message of %d bytes is over the limit of %d", topic, len(message.data), maxMessageBytes)
	}
	if fd != NoFile && !p.SameHost() {
		return errors.New("cannot pass shared memory to a rank on another host")
	}
	n := p.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.outlet == nil && p.reachable() && p.SameHost() {
		if err := p.dial(); err != nil {
			return fmt.Errorf("cannot open a socket to another rank: %w", err)
		}
	}
	if !p.reachable() {
		return nil
	}
	if fd != NoFile {
		var err error
		if message.fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return fmt.Errorf("cannot pass shared memory to another rank: %w", err)
		}
	}
	p.backlog = append(p.backlog, message)
	if p.outlet == nil {
		p.dialRemote()
	} else {
		p.flush()
	}
	return nil
}

func (p *Peer) reachable() bool { return p.isWelcome() && !p.node.closed }

func (p *Peer) isWelcome() bool { return p.loss == noLoss && !p.condemned && p.Fate() == Alive }

func (p *Peer) dial() error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: p.Socket})
	}
	// Once the peer is gone anybody may take its socket's name, and must not learn our secrets.
	pid, ours := proc.SameUser(fd)
	if err != nil || !ours {
		_ = unix.Close(fd)
		if err != nil && !errors.Is(err, unix.ECONNREFUSED) {
			return err
		}
		p.lose(Absent, nil)
		return nil
	}
	p.adopt(p.node.addSocket(fd, pid))
	p.backlog = append(p.backlog, packet{Encode(helloTopic, hello{Version, p.secret, p.node.address}), NoFile})
	return nil
}

// adopt makes a socket the peer's, and watches its process: a forked child would keep the socket open.
func (p *Peer) adopt(s *socket) {
	s.peer = p
	if p.outlet != nil || p.Fate() != Alive {
		return
	}
	p.outlet, p.met = s, true
	p.pid.Store(int32(s.pid))
	pidfd, err := unix.PidfdOpen(s.pid, 0)
	// Older kernels say EINVAL of a reaped process whose number still names a process group.
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) && s.pid > 0 {
		p.lose(Ended, nil)
	}
	if err != nil { // without a pidfd, the socket's end still tells
		return
	}
	p.pidfd = pidfd
	p.node.watched[pidfd] = p
	_ = p.node.poll(unix.EPOLL_CTL_ADD, pidfd, unix.EPOLLIN)
}

// flush writes the backlog, and asks to be told of room for what is left.
func (p *Peer) flush() {
	events := p.outlet.events()
	for len(p.backlog) > 0 {
		err := p.outlet.write(p.backlog[0])
		if errors.Is(err, unix.EAGAIN) {
			events |= unix.EPOLLOUT
			break
		}
		// No event says that there is memory again, or that fewer descriptors are on their way.
		if errors.Is(err, unix.ETOOMANYREFS) || errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.ENOBUFS) {
			p.node.retryLater(p)
			break
		}
		if p.outlet.stream != nil {
			p.noteSilence(err)
		} else if err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
			p.node.Fail(fmt.Errorf("cannot write to another rank: %w", err))
		}
		p.backlog[0].discard()
		p.backlog = p.backlog[1:]
	}
	_ = p.node.poll(unix.EPOLL_CTL_MOD, p.outlet.fd, events)
	p.node.flushed.Broadcast()
}

// forget releases all that the peer holds here.
func (p *Peer) forget() {
	n := p.node
	p.endDial()
	for _, s := range n.sockets {
		if s.peer == p {
			n.dropSocket(s)
		}
	}
	if p.pidfd != NoFile {
		delete(n.watched, p.pidfd)
		n.closePolled(p.pidfd)
	}
	for _, message := range p.backlog {
		message.discard()
	}
	p.outlet, p.backlog, p.pidfd = nil, nil, NoFile
	n.flushed.Broadcast()
}
