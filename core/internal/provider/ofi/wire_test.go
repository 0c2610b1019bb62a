//go:build ofi && cgo

package ofi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"pmr/core/internal/settings"
)

func TestOverEachEveryLengthArrives(t *testing.T) {
	forEachProvider(t, func(t *testing.T, s settings.Settings) {
		a := newProcess(t, s)
		near, far := join(t, a, newProcess(t, s))
		for _, limit := range []int{a.e.maxInject, a.e.maxMessage, (window + 1) * a.e.maxMessage} {
			for length := limit - headerBytes - 1; length <= limit-headerBytes+1; length++ {
				carry(t, near, far, randomMemory(t, length))
			}
		}
	})
}

func TestOverEachAnUnreadWireIsBoundedAndStarvesNoOther(t *testing.T) {
	forEachProvider(t, func(t *testing.T, s settings.Settings) {
		shared := newProcess(t, s)
		flooder, unread := join(t, newProcess(t, s), shared)
		near, far := join(t, newProcess(t, s), shared)

		flood, written := randomMemory(t, 2*window*messageBytes), 0
		until(t, func() bool {
			n, err := flooder.Write([][]byte{flood[written:]})
			must(t, err)
			written += n
			return plain(flooder).unread == window && !plain(flooder).Flushing()
		}, far)
		carry(t, near, far, randomMemory(t, 1<<20))
		if n, err := flooder.Write([][]byte{flood[written:]}); n != 0 || err != nil || flooder.Delivered() {
			t.Fatalf("after %d unread bytes, Write gave %d, %v", written, n, err)
		}
		expect(t, unread, flood[:written], flooder)
		carry(t, flooder, unread, []byte("and more"))
	})
}

func TestOverEachAStrangersMessagesAreDropped(t *testing.T) {
	forEachProvider(t, func(t *testing.T, s settings.Settings) {
		victim, stranger := newProcess(t, s), newProcess(t, s)
		near, far := join(t, newProcess(t, s), victim)
		out, in := join(t, stranger, victim)

		e, unwanted := stranger.e, unwantedMessages(plain(far).own)
		if e.sends.empty() { // libfabric's shm hangs on a message that is too long for its receive
			delete(unwanted, "oversized")
		}
		wrongToken := plain(far).own
		wrongToken.token++
		unwanted["another job's token"] = message(header{route: wrongToken, sequence: plain(far).toRead}, "unwanted")
		delete(unwanted, "credit that was not due")
		delete(unwanted, "beyond the window")
		for range firstSend / 4 { // together more than there are receive buffers
			for _, raw := range unwanted {
				until(t, func() bool {
					if plain(out).Flushing() {
						return false
					}
					if len(raw) <= e.maxInject {
						return e.inject(copy(e.staging, raw), plain(out).address) == 0
					}
					copy(e.buffer(e.sends.next()), raw)
					if e.send(len(raw), plain(out).address, plain(out)) != 0 {
						return false
					}
					plain(out).sending.Add(1)
					return true
				}, out, in)
			}
		}
		until(t, func() bool { return !plain(out).Flushing() }, out, in)
		carry(t, out, in, []byte("all is sent"))
		carry(t, near, far, []byte("wanted"))
	})
}

func TestOverEachTheSteadyStateAllocatesNothing(t *testing.T) {
	forEachProvider(t, func(t *testing.T, s settings.Settings) {
		near, far := join(t, newProcess(t, s), newProcess(t, s))
		out, in := [][]byte{make([]byte, 32), make([]byte, 968)}, [][]byte{make([]byte, 1000)}
		allocations := testing.AllocsPerRun(2*window, func() {
			for n := 0; n == 0; {
				n, _ = near.Write(out)
			}
			for total := 0; total < 1000; {
				_, _ = near.Read(nil)
				n, _ := far.Read(in)
				total += n
			}
		})
		if allocations != 0 {
			t.Fatalf("%v allocations for each message", allocations)
		}
	})
}

func TestReachesExplainsARefusal(t *testing.T) {
	p := newProcess(t, settings.Settings{OFIProvider: "shm"})
	for want, change := range map[string]func(*offer){
		"shm here and psm2 there": func(o *offer) { o.Provider = "psm2" },
		"differ in kind":          func(o *offer) { o.Format++ },
		"RMA at only one end":     func(o *offer) { o.Fetches = !o.Fetches },
		"on another host":         func(o *offer) { o.Host = "elsewhere" },
		"malformed":               func(o *offer) { o.Name = make([]byte, maxName+1) },
	} {
		theirs := p.own
		change(&theirs)
		encoded, err := json.Marshal(theirs)
		must(t, err)
		if err := p.Reaches(encoded); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
}

func TestAPeerThatNeverAcceptsIsGivenUp(t *testing.T) {
	s := settings.Settings{OFIProvider: "tcp", TCPInterface: "lo"}
	a, b := newProcess(t, s), newProcess(t, s)
	near, far := a.open(t, b), b.open(t, a)
	must(t, near.Connect(far.Handshake()))
	plain(near).patience = 50 * time.Millisecond
	var err error
	until(t, func() bool {
		_, err = near.Write([][]byte{{1}})
		return err != nil
	})
	if !strings.Contains(err.Error(), "PMR_CONNECT_TIMEOUT") {
		t.Fatal(err)
	}
}

func TestCloseRemovesTheSharedMemoryFile(t *testing.T) {
	p := newProcess(t, settings.Settings{OFIProvider: "shm"})
	_, err := os.Stat("/dev/shm/" + p.e.file)
	must(t, err)
	p.Close()
	if _, err := os.Stat("/dev/shm/" + p.e.file); !os.IsNotExist(err) {
		t.Fatalf("the file is still there: %v", err)
	}
}

func TestNamesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"tcp":            "libfabric's tcp;ofi_rxm on lo",
		" TCP ; ofi_rxm": "libfabric's tcp;ofi_rxm on lo",
		"udp":            "libfabric's udp;ofi_rxd on lo",
		"shm":            "libfabric's shm on shm",
		"":               "libfabric's ",
		"tpc":            "tcp;ofi_rxm, ",
		"^tcp":           "no usable provider",
		"ofi_rxm":        "no usable provider",
	} {
		line, err := Describe(settings.Settings{OFIProvider: typed, OFIAnyProvider: true, TCPInterface: "127.0.0.0/8"})
		if err != nil {
			line = err.Error()
		}
		if !strings.Contains(line, want) {
			t.Errorf("%q gives %q, not %q", typed, line, want)
		}
	}
}
