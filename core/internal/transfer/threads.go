package transfer

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/direct"
	"pmr/core/internal/traffic"
)

// thread is a record of the C front's, which passes that of a thread that has ended to a later one.
type thread struct {
	*direct.Thread
	id atomic.Int64 // the kernel's, of the latest to have it
}

// threads holds every one there has been. The list is replaced, never changed.
var threads struct {
	sync.Mutex
	list atomic.Pointer[[]*thread]
}

func allThreads() []*thread {
	if list := threads.list.Load(); list != nil {
		return *list
	}
	return nil
}

// AddThread comes before a thread's first direct call, and on that thread.
func AddThread(record *direct.Thread) {
	threads.Lock()
	defer threads.Unlock()
	t := findThread(Caller{Token: uintptr(unsafe.Pointer(record))})
	if t == nil {
		t, record.Sheet = &thread{Thread: record}, traffic.NewSheet()
		threads.list.Store(new(append(slices.Clone(allThreads()), t)))
	}
	t.id.Store(int64(unix.Gettid()))
}

// token is that of the thread's calls.
func (t *thread) token() uintptr { return uintptr(unsafe.Pointer(t.Thread)) }

func (t *thread) exists() bool {
	return !errors.Is(unix.Tgkill(os.Getpid(), int(t.id.Load()), 0), unix.ESRCH)
}

// findThread returns nil for a goroutine of our own.
func findThread(c Caller) *thread {
	for _, t := range allThreads() {
		if t.token() == c.Token {
			return t
		}
	}
	return nil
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
	for _, t := range allThreads() {
		if t.Thread != own {
			if !fenced {
				fenceAllThreads()
			}
			fenced = true
			t.AwaitExit()
		}
	}
}
