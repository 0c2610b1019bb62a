package transfer

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
)

const (
	// A porter stays for this long after a request, since the next tends to follow its answer.
	ringLinger = 10 * time.Microsecond
	wireLinger = 30 * time.Microsecond
	// A porter keeps away from a wire that the program is using, for a rest that doubles.
	firstRest   = 50 * time.Microsecond
	longestRest = 2 * time.Millisecond
	// Between its polls of a wire that it cannot watch, it naps for this fraction of the silence so far.
	napsPerSilence = 8
	// porterSlice is the least that Linux grants.
	porterSlice = 100 * time.Microsecond
)

// porter is a thread that serves one-sided requests while the program is away. A futex and a socket
// cannot be awaited together, so rings and wires have one each.
type porter struct {
	stop  atomic.Bool
	wake  func()
	ended chan struct{}
}

func startPorter(wake func(), serve func(stop *atomic.Bool)) *porter {
	p := &porter{wake: wake, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		runtime.LockOSThread() // for good, so that no other goroutine gets these settings
		hasten()
		serve(&p.stop)
	}()
	return p
}

func (p *porter) end() {
	p.stop.Store(true)
	p.wake()
	<-p.ended
}

// hasten asks for short time slices. From Linux 6.12 on, such a thread takes the core at once from one
// that computes, and gets no greater share of it. Older kernels ignore that.
func hasten() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(firstRest/10), 0, 0, 0)
	if attributes, err := unix.SchedGetAttr(0, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
		attributes.Runtime = uint64(porterSlice)
		_ = unix.SchedSetAttr(0, attributes, 0)
	}
}

func (e *Endpoint) lingers(since, limit time.Duration) bool {
	return Now()-since < limit && !e.lodge.crowded.Load() && !e.bell.Attended()
}

func (e *Endpoint) serveRings(stop *atomic.Bool) {
	for servedAt := time.Duration(0); !stop.Load(); {
		switch {
		case e.bell.TakeSummons():
			if e.turnRings() {
				servedAt = Now()
			}
		case e.lingers(servedAt, ringLinger):
			ring.Pause()
		default:
			e.bell.AwaitSummons(stop)
		}
	}
}

// round is the state of the wires' porter.
type round struct {
	watched []unix.PollFd // the alarm, and then a place for each wire
	wires   []*relay.Wire // as they were listed when those were filled

	served  bool
	shared  bool          // some wire is left to the program
	missed  bool          // some wire was locked
	longest time.Duration // of a nap
}

func (e *Endpoint) serveWires(stop *atomic.Bool, alarm int) {
	r := round{watched: []unix.PollFd{{Fd: int32(alarm), Events: unix.POLLIN}}}
	var rest, servedAt time.Duration
	activeAt, due := Now(), false
	for !stop.Load() {
		r.visit(e.hub.Wires(), e.bell.Polls())
		if r.served {
			servedAt, rest = Now(), 0
			activeAt = servedAt
		}
		if e.lingers(servedAt, wireLinger) {
			continue
		}
		limit := Forever
		if r.longest != Forever {
			limit = min(max((Now()-activeAt)/napsPerSilence, firstRest), r.longest)
		}
		if r.shared || r.missed {
			rest = min(max(2*rest, firstRest), longestRest)
			limit = min(limit, rest)
		}
		if due = due && r.missed; due {
			limit = min(limit, 2*firstRest)
		}
		if r.sleep(limit); r.watched[0].Revents != 0 {
			e.hub.Alarm.Silence()
			activeAt, due = Now(), true
		}
	}
}

func (r *round) visit(wires []*relay.Wire, attended bool) {
	r.served, r.shared, r.missed, r.longest = false, false, false, Forever
	for len(r.watched) <= len(wires) {
		r.watched = append(r.watched, unix.PollFd{Fd: -1})
	}
	r.watched = r.watched[:1+len(wires)]
	for i, wire := range wires {
		place := &r.watched[1+i]
		stirred := place.Revents != 0 && i < len(r.wires) && r.wires[i] == wire
		if *place = (unix.PollFd{Fd: -1}); !wire.Permits(0) {
			continue
		}
		if !wire.TryLock() {
			r.missed = true
			continue
		}
		visit := wire.Tend(attended, stirred)
		wire.Unlock()
		switch r.served = r.served || visit.Served; {
		case visit.Shared:
			r.shared = true
		case !visit.Blind:
			place.Fd, place.Events = int32(visit.FD), visit.Events
		case wire.Rouses():
			r.longest = min(r.longest, longestNap)
		default:
			r.longest = longestRest
		}
	}
	r.wires = wires
}

// sleep does not allocate, as package unix's function would.
func (r *round) sleep(limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(min(limit, time.Hour)))
	r.watched[0].Revents = 0
	_, _, _ = unix.Syscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&r.watched[0])), uintptr(len(r.watched)),
		uintptr(unsafe.Pointer(&timeout)), 0, 0, 0) // every outcome means the same: look again
}
