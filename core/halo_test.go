package core

import (
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"pmr/core/internal/collective"
	"pmr/core/internal/fault"
)

var oneLayer = HaloOptions{Lower: []int64{1}, Upper: []int64{1}}

// lineHalo makes a halo of one own cell between two ghosts, on a ring of ranks.
func lineHalo(t *testing.T, ring *Comm) (*Halo, []int64) {
	cells, array := integers(t, 3)
	return must(ring.NewHalo(Caller{}, []Field{{Array: *array}}, oneLayer)), cells
}

func TestThreadsRunHalosOfOneGridAtOnce(t *testing.T) {
	onRanks(t, 3, func(_ *Process, world *Comm) {
		ring := must(world.Cart(Caller{}, []int{0}, []bool{true}))
		var threads sync.WaitGroup
		for thread := range 3 {
			halo, cells := lineHalo(t, ring)
			threads.Go(func() {
				for step := range 30 {
					value := func(shift int) int64 { return int64(1000*step + 10*thread + must(ring.Neighbor(0, shift))) }
					cells[1] = value(0)
					if !expect(t, fault.None, halo.Start(Caller{})) || !expect(t, fault.None, halo.Wait(Caller{})) {
						return
					}
					if !slices.Equal(cells, []int64{value(-1), value(0), value(1)}) {
						t.Errorf("rank %d has %v at step %d", ring.Rank(), cells, step)
					}
				}
			})
		}
		threads.Wait()
	})
}

func TestFreeingTheGridEndsAWaitForItsHalo(t *testing.T) {
	onRanks(t, 2, func(_ *Process, world *Comm) {
		ring := must(world.Cart(Caller{}, []int{0}, []bool{true}))
		if halo, _ := lineHalo(t, ring); world.Rank() == 0 && expect(t, fault.None, halo.Start(Caller{})) {
			var waiter sync.WaitGroup
			waiter.Go(func() { expect(t, fault.Handle, halo.Wait(Caller{})) })
			time.Sleep(10 * time.Millisecond)
			expect(t, fault.None, ring.Free(Caller{}))
			waiter.Wait()
		}
		expect(t, fault.None, world.Barrier(Caller{}))
	})
}

func windowsOn(c *Comm) int { return len(all(func(w *Window) bool { return w.connection.comm == c })) }

func connectionsOn(c *Comm) int { return len(all(func(n *Connection) bool { return n.comm == c })) }

// Rank 2 stalls just before neighbours swap their outlines, and rank 0 gives up on it. Rank 1 would wait for ever.
func giveUpOnAnOutline(t *testing.T, code fault.Code, reason string) {
	judging := make(chan bool)
	onRanks(t, 3, func(_ *Process, world *Comm) {
		ring := must(world.Cart(Caller{}, []int{0}, []bool{true}))
		_, array := integers(t, 3)
		fields := []Field{{Array: *array}}
		failsWith := func(caller Caller, code fault.Code, pattern string) {
			_, err := ring.NewHalo(caller, fields, oneLayer)
			if expect(t, code, err) && !regexp.MustCompile(pattern).MatchString(err.Error()) {
				t.Errorf("%q does not match %q", err, pattern)
			}
			if left := windowsOn(ring) + connectionsOn(ring); left > 0 {
				t.Errorf("rank %d keeps %d windows and connections", ring.rank, left)
			}
		}
		switch ring.rank {
		case 0:
			var once sync.Once
			failsWith(Caller{Interrupted: func(uintptr) bool {
				if connectionsOn(ring) > 0 { // the wait that is under way keeps its limit
					once.Do(func() {
						if code == fault.Timeout {
							expect(t, fault.None, ring.SetTimeout(0.05))
						}
						judging <- true
					})
				}
				return code == fault.Interrupted && windowsOn(ring) > 0
			}}, code, "(rank 2 to describe its block|ranks 1 and 2 to describe their blocks).*now revoked") // rank 1 may be late
		case 1:
			failsWith(Caller{}, fault.Revoked, "rank 0 gave up halo "+reason)
		case 2:
			h, ranks := &Halo{comm: ring}, council{ring, Caller{}, collective.Halo}
			expect(t, fault.None, ranks.agree("halo", haloTerms(must(h.describe(fields, oneLayer)))))
			<-judging
			expect(t, fault.None, ranks.judge(nil))
		}
		expect(t, fault.None, world.Barrier(Caller{}))
		expect(t, fault.Revoked, ring.Barrier(Caller{}))
	})
}

func TestATimeoutWhileOutlinesAreSwapped(t *testing.T) {
	giveUpOnAnOutline(t, fault.Timeout, "at its timeout")
}

func TestAnInterruptWhileOutlinesAreSwapped(t *testing.T) {
	giveUpOnAnOutline(t, fault.Interrupted, "on an interrupt")
}

// A start that fails half way has posted some windows, which still use the array.
func TestAHaloThatHalfStartedKeepsItsMemory(t *testing.T) {
	onRanks(t, 2, func(p *Process, world *Comm) {
		ring := must(world.Cart(Caller{}, []int{0}, []bool{true}))
		if halo, _ := lineHalo(t, ring); ring.rank == 0 {
			receive := halo.windows[len(halo.windows)-1]
			halo.exchange.windows, halo.exchange.pushes = []*Window{receive, receive}, []bool{true, true} // the second post fails
			expect(t, fault.State, halo.Start(Caller{}))
			expect(t, fault.State, p.ReleaseMemory(Caller{}, Region{Address: halo.home[0].Address, Bytes: 3 * 8}))
		}
		expect(t, fault.None, world.Barrier(Caller{}))
	})
}
