//go:build !amd64

package ring

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/offheap"
)

// wake wakes all who sleep on a futex word.
func wake(word *uint32) {
	const futexWake = 1
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

// Yield offers the core to another thread.
func Yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Pause marks a spin, which needs no instruction here.
func Pause() {}

func prefetch(*watched, uintptr) {}

func fetchLines(_, _ uintptr) {}

func claimLines(_, _ uintptr) {}

// FenceStores has nothing to do, since no store bypasses the cache here.
func FenceStores() {}

func copyLinesBackwards(to, from, bytes uintptr) { offheap.Copy(to, from, bytes) }

func streamLines(to, from, bytes uintptr) { offheap.Copy(to, from, bytes) }

// settledTicks stands still, so no trial is ever won.
func settledTicks() uint64 { return 0 }

// Ticks reads the clock that the tools use too.
func Ticks() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return uint64(now.Nano())
}
