package main

import (
	"runtime"
	"sync"
)

// ownThreads is enough for our goroutines, and small on a large host.
const ownThreads = 4

var threadsMu sync.Mutex

func init() {
	runtime.GOMAXPROCS(ownThreads + 1)
	go startThreads()
}

// startThreads leaves Go idle threads for every hand-over, so that it starts none in the steady
// state. A goroutine that blocks while it is locked to its thread makes Go start another.
func startThreads() {
	var locked sync.WaitGroup
	locked.Add(ownThreads + 1)
	for range ownThreads + 1 {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
}

// makeRoomFor gives each calling thread a processor of Go's. A thread keeps one for milliseconds
// after its call, and another would otherwise wait for that.
func makeRoomFor(callers int) {
	threadsMu.Lock()
	defer threadsMu.Unlock()
	if wanted := ownThreads + callers; wanted > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(wanted)
	}
}
