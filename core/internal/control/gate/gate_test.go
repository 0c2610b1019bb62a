package gate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret   = "the-secret-of-this-job"
	deadline = 5 * time.Second
)

// listen returns the addresses of a gate, and the names that it lets in.
func listen(t *testing.T, secret string) ([]netip.AddrPort, chan string) {
	names := make(chan string, 1000)
	l := NewListener(secret, func(name string, _ netip.Addr, take func() int) {
		names <- name
		_ = unix.Close(take())
	})
	t.Cleanup(l.Close)
	ports, err := l.Listen(host[:2])
	if err != nil {
		t.Fatal(err)
	}
	return []netip.AddrPort{ports[0].Address, ports[1].Address}, names
}

// serve runs something else on a port. With no handler, only the kernel accepts.
func serve(t *testing.T, handler func(net.Conn)) netip.AddrPort {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	if handler != nil {
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				handler(conn)
				_ = conn.Close()
			}
		}()
	}
	return l.Addr().(*net.TCPAddr).AddrPort()
}

func dial(t *testing.T, timeout time.Duration, to ...netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	fd, err := new(Dialer).Dial(ctx, Route{To: to, Secret: secret, Name: "rank", Timeout: timeout})
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func connect(t *testing.T, to netip.AddrPort) net.Conn {
	conn, err := net.Dial("tcp", to.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(deadline))
	return conn
}

func expectDropped(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.ReadAll(conn); err != nil && !errors.Is(err, unix.ECONNRESET) {
		t.Fatal(err)
	}
}

func TestOneConnectionIsKeptOfSeveralThatWork(t *testing.T) {
	addresses, names := listen(t, secret)
	if err := dial(t, time.Millisecond*100, addresses...); err != nil || len(names) != 1 || <-names != "rank" {
		t.Fatalf("%d more names: %v", len(names), err)
	}
}

func TestASilentAddressIsPassedOverAndTheNextRemembered(t *testing.T) {
	addresses, _ := listen(t, secret)
	route := Route{To: []netip.AddrPort{serve(t, nil), addresses[1]}, Secret: secret}
	var d Dialer
	fd, err := d.Dial(t.Context(), route)
	if err != nil || unix.Close(fd) != nil || d.order(route.To)[0] != addresses[1] {
		t.Fatal(err, d.order(route.To))
	}
}

func TestAStoppedListenerOutlastsTheTimeout(t *testing.T) {
	const timeout = 100 * time.Millisecond
	address := serve(t, func(conn net.Conn) {
		time.Sleep(4 * timeout)
		proof, _ := key{secret, conn.LocalAddr().(*net.TCPAddr).AddrPort()}.challenge(conn)
		_, _ = conn.Write(proof)
		_, _ = readName(conn)
		_, _ = conn.Write([]byte{1})
	})
	if err := dial(t, timeout, address); err != nil {
		t.Fatal(err)
	}
}

func TestTheErrorTellsWhatBecameOfEachAddress(t *testing.T) {
	stale, names := listen(t, "the-secret-of-another-job")
	answer := func(data []byte) netip.AddrPort {
		return serve(t, func(conn net.Conn) { _, _ = conn.Write(data); _, _ = io.Copy(io.Discard, conn) })
	}
	outcomes := map[netip.AddrPort]string{
		stale[0]:                         "a rank of another job",
		answer([]byte("SSH-2.0-Server")): "something other than pmr",
		answer(greetingOf(99)):           "a rank that speaks protocol 99",
		serve(t, func(net.Conn) {}):      "it hung up",
	}
	var addresses []netip.AddrPort
	for address := range outcomes {
		addresses = append(addresses, address)
	}
	err := dial(t, time.Second, addresses...)
	for address, outcome := range outcomes {
		if err == nil || !strings.Contains(err.Error(), address.String()+" ("+outcome) {
			t.Errorf("%v does not say %q of %v", err, outcome, address)
		}
	}
	if len(names) > 0 {
		t.Fatal("another job let us in")
	}
}

func TestAHandshakeThatIsPassedOnOrRepeatedFails(t *testing.T) {
	addresses, names := listen(t, secret)
	var sent bytes.Buffer
	first := connect(t, addresses[0])
	if err := (key{secret, addresses[0]}).prove(struct {
		io.Reader
		io.Writer
	}{first, io.MultiWriter(first, &sent)}); err != nil || bytes.Contains(sent.Bytes(), []byte(secret)) {
		t.Fatalf("sent %q: %v", &sent, err)
	}
	repeated := connect(t, addresses[0])
	_, _ = repeated.Write(append(sent.Bytes(), 1, 'x'))
	expectDropped(t, repeated)

	if err := (key{secret, addresses[1]}).prove(connect(t, addresses[0])); !errors.Is(err, errOtherJob) || len(names) > 0 {
		t.Fatalf("a proof for another address gave %v, and %d got in", err, len(names))
	}
}

func TestStrangersAreDroppedAndARankGetsThroughAFlood(t *testing.T) {
	addresses, names := listen(t, secret)
	for _, data := range [][]byte{
		[]byte("GET / HTTP/1.1\r\n\r\n"),
		greetingOf(Version + 1),
		slices.Concat(greetingOf(Version), make([]byte, 1<<20)),
	} {
		conn := connect(t, addresses[0])
		_, _ = conn.Write(data)
		expectDropped(t, conn)
	}
	silent := connect(t, addresses[0])
	for range 2 * maxStrangers {
		_, _ = connect(t, addresses[0]).Write(greetingOf(Version)[:20])
	}
	expectDropped(t, silent)
	if err := dial(t, 0, addresses[0]); err != nil || len(names) != 1 {
		t.Fatalf("%d got in: %v", len(names), err)
	}
}

func TestMoreRanksThanPlacesAllGetIn(t *testing.T) {
	addresses, names := listen(t, secret)
	const count = 3 * maxStrangers
	results := make(chan error)
	for range count {
		go func() { results <- dial(t, 0, addresses[0]) }()
	}
	for range count {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
	if len(names) != count {
		t.Fatalf("%d got in", len(names))
	}
}

func TestAtTheDescriptorLimitDiallersAreTurnedAwayUntilThereIsRoom(t *testing.T) {
	addresses, _ := listen(t, secret)
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	var limit unix.Rlimit
	if err = errors.Join(err, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit),
		unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max})); err != nil {
		t.Fatal(err)
	}
	waiting := os.NewFile(uintptr(socket), "dialler")
	t.Cleanup(func() { _, _ = waiting.Close(), unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) })
	var taken []int
	for fd, err := unix.Dup(socket); err == nil; fd, err = unix.Dup(socket) {
		taken = append(taken, fd)
	}
	_ = unix.Connect(socket, &unix.SockaddrInet4{Addr: addresses[0].Addr().As4(), Port: int(addresses[0].Port())})
	_ = waiting.SetDeadline(time.Now().Add(deadline))
	_, err = waiting.Read(make([]byte, 1))
	for _, fd := range taken {
		_ = unix.Close(fd)
	}
	if !isHangUp(err) {
		t.Fatalf("the dialler got %v", err)
	}
	if err := dial(t, 0, addresses[0]); err != nil {
		t.Fatal(err)
	}
}
