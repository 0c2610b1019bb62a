package control

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
)

// maxStrangers bounds the sockets that have shown no secret. A rank shows its own at once.
const maxStrangers = 128

// serve is the control goroutine. It alone reads and closes sockets, so it can tell when a peer
// that is gone has nothing left to say.
func (n *Node) serve() {
	defer close(n.stopped)
	events := make([]unix.EpollEvent, 64)
	for {
		count, err := unix.EpollWait(n.epoll, events, n.doTimedWork())
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			n.Fail(fmt.Errorf("cannot watch other ranks; did the program close pmr's descriptors? %w", err))
			return
		}
		for _, event := range events[:count] {
			n.dispatch(int(event.Fd), event.Events)
		}
		n.mu.Lock()
		suspects, catchUps, injected, shunned, closed := n.suspects, n.catchUps, n.injected, n.shunned, n.closed
		n.suspects, n.catchUps, n.injected, n.shunned = nil, nil, nil, nil
		n.mu.Unlock()
		if closed {
			return
		}
		n.dropShunned(shunned)
		if len(suspects)+len(catchUps) > 0 {
			n.readEverything()
		}
		for _, message := range injected {
			n.handleInjected(message)
		}
		for _, p := range suspects {
			n.bury(p)
		}
		for _, done := range catchUps {
			close(done)
		}
	}
}

func (n *Node) dispatch(fd int, events uint32) {
	switch fd {
	case n.alarm:
		_, _ = unix.Read(fd, n.buffer[:8])
	case n.listener:
		n.acceptAll()
	default:
		n.mu.Lock()
		s, ready := n.sockets[fd], n.unwatchLocked(fd)
		if p := n.watched[fd]; p != nil && isReadable(fd) { // the event may be that of an earlier descriptor with this number
			p.lose(Ended, nil)
		}
		if s != nil && s.stalled && events&(unix.EPOLLRDHUP|unix.EPOLLHUP) != 0 {
			s.hungUp = true
		}
		if s != nil && events&unix.EPOLLOUT != 0 {
			n.useRoom(s)
		}
		n.mu.Unlock()
		if ready != nil {
			ready()
		}
		if s != nil {
			n.readAll(s)
		}
	}
}

func (n *Node) useRoom(s *socket) {
	if s.peer != nil && s.peer.outlet == s {
		s.peer.flush()
	} else {
		_ = n.poll(unix.EPOLL_CTL_MOD, s.fd, s.events())
	}
}

func isReadable(fd int) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0 || errors.Is(err, unix.EINVAL) // under a ulimit -n of 0, the event must do
}

func (n *Node) acceptAll() {
	if n.acceptQueued() != nil {
		n.stopAccepting()
	}
}

func (n *Node) acceptQueued() error {
	for {
		fd, _, err := unix.Accept4(n.listener, unix.SOCK_CLOEXEC)
		// It says EINVAL after a shutdown, and EMFILE even if nobody waits.
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EAGAIN) || err != nil && !isReadable(n.listener) {
			return nil
		}
		if err != nil {
			return err
		}
		if s := n.admit(fd); s != nil {
			n.readAll(s)
		}
	}
}

// admit takes an accepted socket on as a stranger, and returns it if it is to be read.
func (n *Node) admit(fd int) *socket {
	pid, ours := proc.SameUser(fd)
	if !ours {
		_ = unix.Close(fd)
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	s := n.addSocket(fd, pid)
	if n.closed {
		return nil
	}
	n.strangers = slices.DeleteFunc(n.strangers, func(s *socket) bool { return s.peer != nil || s.dropped })
	if n.strangers = append(n.strangers, s); len(n.strangers) > maxStrangers {
		n.dropSocket(n.strangers[0])
	}
	return s
}

// readAll handles every message that waits on a socket.
func (n *Node) readAll(s *socket) {
	if s.stream != nil {
		n.readStream(s)
	} else if !n.readPackets(s) {
		n.stall(s)
	}
}

// readPackets reports false if it had to leave a message for want of a descriptor.
func (n *Node) readPackets(s *socket) bool {
	for !s.dropped {
		message, err := n.take(s)
		switch {
		case errors.Is(err, unix.EAGAIN):
			return true
		case errors.Is(err, unix.EMFILE):
			return false
		case errors.Is(err, unix.ECONNRESET): // reported once, ahead of the messages that are left
			continue
		}
		open := len(message.data) > 0 && n.deliver(s, message)
		message.discard()
		if n.reserve(); !open {
			n.hangUp(s)
			break
		}
	}
	return true
}

func (n *Node) hangUp(s *socket) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.peer == nil {
		n.dropSocket(s)
	} else if s.peer.Fate() == Alive {
		s.peer.lose(Ended, nil)
	} else {
		s.peer.forget()
	}
}

// deliver handles one message, and reports whether its socket may stay open.
func (n *Node) deliver(s *socket, message packet) bool {
	if len(message.data) == 1 {
		return s.peer != nil && n.takeSignal(s.peer, message.data[0])
	}
	var e envelope
	if json.Unmarshal(message.data, &e) != nil {
		return false
	}
	if s.peer == nil {
		return e.Topic == helloTopic && n.greet(s, e.Body)
	}
	if e.Topic == byeTopic {
		n.mu.Lock()
		s.peer.saidBye = true
		n.mu.Unlock()
	} else {
		n.handle(s.peer, e, message.fd)
	}
	return true
}

func (n *Node) greet(s *socket, body json.RawMessage) bool {
	var h hello
	if json.Unmarshal(body, &h) != nil || subtle.ConstantTimeCompare([]byte(h.Secret), []byte(n.address.Secret)) != 1 {
		return false
	}
	if h.Version != Version {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peerLocked(h.From)
	if p.Fenced() || p.Fate() == Died {
		if p.condemned {
			_ = s.write(p.expulsion())
		}
		return false
	}
	p.adopt(s)
	return true
}

// readEverything includes what waits on sockets that were not yet accepted.
func (n *Node) readEverything() {
	n.acceptAll()
	n.mu.Lock()
	sockets := slices.Collect(maps.Values(n.sockets))
	n.mu.Unlock()
	for _, s := range sockets {
		n.readAll(s)
	}
}
