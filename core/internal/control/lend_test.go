package control

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestInjectedMessagesAreHandledInOrderByCatchUp(t *testing.T) {
	a, release := listen(t, true), make(chan struct{})
	from := a.Peer(Address{Socket: "@elsewhere"})
	Handle(a.Node, "block", func(*Peer, int, int) { <-release })
	a.Inject(from, Encode("block", 0))
	a.Inject(from, []byte("garbage"))
	const count = 100
	for i := range count {
		message := Encode(topic, i)
		a.Inject(from, message)
		clear(message)
	}
	close(release)
	a.CatchUp()
	if len(a.events) != count {
		t.Fatalf("%d messages were handled", len(a.events))
	}
	for i := range count {
		a.expect(t, i)
	}
}

func TestAWatchFiresOnceAndLeavesTheEpollSet(t *testing.T) {
	a := listen(t, true)
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(fd) }()
	watch := func(events uint32, number int) { a.WatchOnce(fd, events, func() { a.events <- number }) }

	watch(unix.EPOLLIN, 1)
	watch(unix.EPOLLOUT, 2)
	a.expect(t, 2)
	if err := a.poll(unix.EPOLL_CTL_DEL, fd, 0); err != unix.ENOENT {
		t.Fatalf("removing it again gave %v", err)
	}
	watch(unix.EPOLLIN, 3)
	a.Unwatch(fd)
	_, _ = unix.Write(fd, []byte{1, 0, 0, 0, 0, 0, 0, 1})
	time.Sleep(10 * time.Millisecond)
	watch(unix.EPOLLIN, 4)
	a.expect(t, 4)
}
