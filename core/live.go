package core

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/boot/wire"
	"pmr/core/internal/live"
	"pmr/core/internal/ring"
	"pmr/core/internal/traffic"
	"pmr/core/internal/transfer"
)

// This file answers `pmr top` and `pmr stacks`. It takes no lock that a call may hold while it waits.

const (
	// These two keep a report within a message to the launcher.
	mostSpans = 128
	mostLocks = 256
	// longestTiming bounds what one question can cost.
	longestTiming = 48 * time.Hour
)

// finalizing counts the calls of finalize that are under way.
var finalizing atomic.Int32

func init() { boot.Answer = answerLauncher }

// presence shows a process to those commands, from its first init to the end of finalize.
type presence struct {
	mu       sync.Mutex
	shown    bool
	listener *live.Listener
	standing atomic.Pointer[boot.Standing] // the latest
}

// show finds the process's standing, unless it is shown already.
func (p *presence) show(find func() boot.Standing) boot.Standing {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.shown {
		standing := find()
		p.shown = true
		p.standing.Store(&standing)
		// A job must not fail because nobody can watch it.
		p.listener, _ = live.Listen(standing.Launcher, standing.Rank, func(question live.Question) live.Snapshot {
			return live.Snapshot{Size: standing.Size, Ranks: []live.Rank{{Report: report(question)}}}
		})
	}
	return *p.standing.Load()
}

func (p *presence) hide() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listener.Close()
	p.shown, p.listener = false, nil
}

// Standing returns this process's rank among all that were started with it, or -1 before its first init;
// and their number, or 0 if that is not known.
func (p *Process) Standing() (rank, size int) {
	if standing := p.presence.standing.Load(); standing != nil {
		return standing.Rank, standing.Size
	}
	return -1, 0
}

func answerLauncher(encoded []byte) []byte {
	var question live.Question
	_ = json.Unmarshal(encoded, &question) // what is not understood is not asked
	for answer := report(question); ; {
		encoded, _ = json.Marshal(answer) // it has nothing that JSON lacks
		if len(encoded) <= wire.MaxAnswer {
			return encoded
		}
		answer.Waits, answer.Waited = answer.Waits[:len(answer.Waits)/2], answer.Waited[:len(answer.Waited)/2]
	}
}

func report(question live.Question) (r live.Report) {
	if question.TimeFor > 0 {
		transfer.TimeWaits(min(question.TimeFor, longestTiming))
	}
	if question.Waits {
		r.Waits, r.Threads = transfer.Survey(question.Patience / 2)
		for i := range r.Waits {
			abridge(&r.Waits[i])
		}
		for _, h := range all(func(*Heap) bool { return true }) {
			r.Locks = append(r.Locks, h.heldLocks()...)
		}
		r.Locks, r.Finalizing = r.Locks[:min(len(r.Locks), mostLocks)], finalizing.Load() > 0
	}
	r.Traffic = map[string]traffic.Totals{}
	for _, entry := range traffic.Read() {
		r.Traffic[entry.Provider] = r.Traffic[entry.Provider].Plus(entry.Totals)
	}
	r.Waited, r.Ticks, r.Uptime = transfer.Waited(), ring.Ticks(), transfer.Now()
	return r
}

// abridge errs to the side on which no deadlock is claimed.
func abridge(wait *live.Wait) {
	switch ranks := wait.Ranks; {
	case len(ranks) <= mostSpans:
	case wait.Any:
		wait.Ranks = live.Ranks{{First: ranks[0].First, Last: ranks[len(ranks)-1].Last}}
	default:
		wait.Ranks = ranks[:mostSpans]
	}
}
