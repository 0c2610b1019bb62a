// Package neighbours lets the ranks on one host find each other with no launcher's help, by
// abstract Unix sockets. Anyone may bind or call such a name, so both ends check the other's user.
package neighbours

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
)

// Meeting joins the processes that gave one name. The first is their leader.
type Meeting struct {
	fd        int // listening for the leader, connected for the others, and -1 if left out
	leads     bool
	leaderPID int
	guests    []int // the leader's connections
}

// backlog is cut to net.core.somaxconn. A process that finds it full is left out.
const backlog = 1 << 16

// Meet never waits for another process.
func Meet(name string) *Meeting {
	address := &unix.SockaddrUnix{Name: fmt.Sprintf("@pmr-meeting-%d-%.16x", os.Geteuid(), sha256.Sum256([]byte(name)))}
	for range 100 {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			break
		}
		if unix.Bind(fd, address) == nil {
			if err = unix.Listen(fd, backlog); err == nil {
				return &Meeting{fd: fd, leads: true}
			}
		} else if err = unix.Connect(fd, address); err == nil {
			if pid, same := proc.SameUser(fd); same {
				return &Meeting{fd: fd, leaderPID: pid}
			}
		}
		_ = unix.Close(fd)
		if !errors.Is(err, unix.ECONNREFUSED) {
			break
		}
		time.Sleep(time.Millisecond) // the leader is between bind and listen
	}
	return &Meeting{fd: -1}
}

// Leads reports whether this process came first.
func (m *Meeting) Leads() bool { return m.leads }

// Leader returns the process that came first, if that is another. Its number is 0 in another PID namespace.
func (m *Meeting) Leader() (pid int, found bool) { return m.leaderPID, m.fd >= 0 && !m.leads }

// Descriptor returns the socket, or -1.
func (m *Meeting) Descriptor() int { return m.fd }

// Give has the leader send a descriptor to all who have come so far. With -1 it sends none.
func (m *Meeting) Give(gift int) {
	var rights []byte
	if gift >= 0 {
		rights = unix.UnixRights(gift)
	}
	for m.leads {
		fd, _, err := unix.Accept4(m.fd, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EMFILE) && len(m.guests) > 0 {
			m.dismiss()
			continue
		}
		if err != nil {
			m.stopListening()
			return
		}
		if _, same := proc.SameUser(fd); same && unix.Sendmsg(fd, []byte{0}, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT) == nil {
			m.guests = append(m.guests, fd)
		} else {
			hangUp(fd)
		}
	}
}

func (m *Meeting) stopListening() {
	_ = unix.Close(m.fd)
	m.fd, m.leads = -1, false
}

func (m *Meeting) dismiss() {
	for _, fd := range m.guests {
		hangUp(fd)
	}
	m.guests = nil
}

// hangUp works even if a forked child has the socket too.
func hangUp(fd int) {
	_ = unix.Shutdown(fd, unix.SHUT_RDWR)
	_ = unix.Close(fd)
}

// Receive waits for the leader's descriptor, which the caller closes. There is none for the leader,
// for a process that was left out, or if the leader leaves without giving one.
func (m *Meeting) Receive() (gift int, received bool) {
	if _, found := m.Leader(); !found {
		return -1, false
	}
	control := make([]byte, unix.CmsgSpace(4))
	for {
		_, length, _, _, err := unix.Recvmsg(m.fd, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EAGAIN) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLIN}}, -1)
			continue
		}
		if err != nil {
			return -1, false
		}
		gifts := proc.Descriptors(control[:length])
		if len(gifts) == 0 {
			return -1, false
		}
		return gifts[0], true
	}
}

// LeaveTogether waits until all who were given something have called it or Leave, or for the limit.
func (m *Meeting) LeaveTogether(limit time.Duration) {
	others := m.guests
	if _, found := m.Leader(); found {
		_ = unix.Shutdown(m.fd, unix.SHUT_WR)
		others = []int{m.fd}
	}
	for deadline := time.Now().Add(limit); len(others) > 0 && time.Now().Before(deadline); {
		ended := []unix.PollFd{{Fd: int32(others[0]), Events: unix.POLLRDHUP}}
		if ready, _ := unix.Poll(ended, max(int(time.Until(deadline).Milliseconds()), 1)); ready > 0 {
			others = others[1:]
		}
	}
	m.Leave()
}

// Leave frees the name, and sends away those who still wait.
func (m *Meeting) Leave() {
	m.Give(-1)
	m.dismiss()
	if m.fd >= 0 {
		hangUp(m.fd)
	}
	m.fd = -1
}
