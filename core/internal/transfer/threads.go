package transfer

import (
	"sync"

	"pmr/core/internal/direct"
	"pmr/core/internal/traffic"
)

// threads holds every *direct.Thread there has been. The C front reuses them, and frees none.
var threads sync.Map

// AddThread comes before a thread's first direct call.
func AddThread(t *direct.Thread) {
	if _, known := threads.LoadOrStore(t, nil); !known {
		t.Sheet = traffic.NewSheet()
	}
}

// AwaitDirectCalls returns once every direct call that was under way has ended. Later ones see
// what the caller has stored. The caller is a thread of the program: if it uses no direct entry, none does.
func AwaitDirectCalls(c Caller) {
	if c.Thread != nil {
		AwaitDirectCallsBeside(c.Thread)
	}
}

// AwaitDirectCallsBeside is AwaitDirectCalls for any goroutine. own may be nil.
func AwaitDirectCallsBeside(own *direct.Thread) {
	fenced := false
	for key := range threads.Range {
		if t := key.(*direct.Thread); t != own {
			if !fenced {
				fenceAllThreads()
			}
			fenced = true
			t.AwaitExit()
		}
	}
}
