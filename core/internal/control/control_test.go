package control

import (
	"errors"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	topic    = "number"
	gone     = -1
	deadline = 10 * time.Second
)

// listener reports each number that it hears, and then that its peer is gone.
type listener struct {
	*Node
	events chan int
	close  func()
}

func listen(t *testing.T, start bool) *listener { return listenBy(t, Listen, start) }

func listenBy(t *testing.T, open func() (*Node, error), start bool) *listener {
	node, err := open()
	if err != nil {
		t.Fatal(err)
	}
	l := &listener{node, make(chan int, 10_000), sync.OnceFunc(node.Close)}
	Handle(node, topic, func(_ *Peer, number, _ int) { l.events <- number })
	node.OnGone = func(*Peer) { l.events <- gone }
	if start {
		node.Start()
	}
	t.Cleanup(l.close)
	return l
}

func (l *listener) expect(t *testing.T, want int) {
	t.Helper()
	select {
	case got := <-l.events:
		if got != want {
			t.Fatalf("heard %d, not %d", got, want)
		}
	case <-time.After(deadline):
		t.Fatalf("did not hear %d", want)
	}
}

func (l *listener) tell(t *testing.T, other *listener, number int) {
	if err := l.Peer(other.Address()).Send(topic, number, NoFile); err != nil {
		t.Fatal(err)
	}
}

func TestSendingNeverWaitsAndAllArrivesBeforeTheFate(t *testing.T) {
	a, b := listen(t, true), listen(t, false)
	const count = 5000 // far more than a socket holds
	for i := range count {
		a.tell(t, b, i)
	}
	b.Start()
	a.close()
	for i := range count {
		b.expect(t, i)
	}
	b.expect(t, gone)
}

func TestAPeerThatLeftBeforeBeingAcceptedIsHeard(t *testing.T) {
	a, b := listen(t, true), listen(t, false)
	a.tell(t, b, 7)
	a.close()
	b.tell(t, a, 1) // is refused, which must not settle the fate ahead of the 7
	b.Start()
	b.expect(t, 7)
	b.expect(t, gone)
	if fate := b.Peer(a.Address()).Fate(); fate != Left {
		t.Fatalf("the fate is %d", fate)
	}
}

func dialRaw(t *testing.T, address Address, messages ...[]byte) int {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
	if err == nil {
		t.Cleanup(func() { _ = unix.Close(fd) })
		timeout := unix.NsecToTimeval(int64(deadline))
		err = errors.Join(unix.Connect(fd, &unix.SockaddrUnix{Name: address.Socket}),
			unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range messages {
		_ = packet{message, NoFile}.write(fd) // it may be dropped already
	}
	return fd
}

func expectDropped(t *testing.T, fd int) {
	t.Helper()
	n, err := unix.Read(fd, make([]byte, 100))
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Read(fd, make([]byte, 100))
	}
	if n > 0 || err != nil && !errors.Is(err, unix.ECONNRESET) {
		t.Fatalf("the socket gave %d bytes and %v", n, err)
	}
}

func TestStrangersAreDropped(t *testing.T) {
	a, b := listen(t, true), listen(t, true)
	for _, first := range [][]byte{
		[]byte("GET / HTTP/1.1"),
		make([]byte, 4*maxMessageBytes),
		Encode(topic, 666),
		Encode(helloTopic, hello{Version, "", a.Address()}),
		Encode(helloTopic, hello{Version, a.Address().Secret, a.Address()}),
	} {
		expectDropped(t, dialRaw(t, b.Address(), first, Encode(topic, 666)))
	}
	silent := dialRaw(t, b.Address())
	for range maxStrangers {
		dialRaw(t, b.Address())
	}
	expectDropped(t, silent)

	a.tell(t, b, 1)
	b.expect(t, 1)
	if err := b.Failure(); err != nil {
		t.Fatal(err)
	}
}

func TestAnotherProtocolVersionIsDropped(t *testing.T) {
	a, b := listen(t, true), listen(t, true)
	expectDropped(t, dialRaw(t, b.Address(), Encode(helloTopic, hello{Version + 1, b.Address().Secret, a.Address()})))
	if err := b.Failure(); err != nil {
		t.Fatal(err)
	}
}

func TestASocketThatEndsWithoutGoodbyeIsADeath(t *testing.T) {
	b, from := listen(t, true), Address{Socket: "@nobody"}
	fd := dialRaw(t, b.Address(), Encode(helloTopic, hello{Version, b.Address().Secret, from}), Encode(topic, 3))
	b.CatchUp()
	if len(b.events) != 1 {
		t.Fatal("CatchUp returned before the message was handled")
	}
	b.expect(t, 3)
	_ = unix.Shutdown(fd, unix.SHUT_RDWR)
	b.expect(t, gone)
	if fate := b.Peer(from).Fate(); fate != Died {
		t.Fatalf("the fate is %d", fate)
	}
}
