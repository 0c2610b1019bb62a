//go:build ofi && cgo

package ofi

// #include "shim.h"
import "C"

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// lock guards an endpoint. It is a plain word so that guest.c can end it when the process exits.
type lock struct{ state uint32 }

// enter takes the lock, unless the endpoint has ended.
func (l *lock) enter() bool { return l.tryEnter() || l.await() }

//go:nosplit
func (l *lock) tryEnter() bool { return atomic.CompareAndSwapUint32(&l.state, C.OFI_FREE, C.OFI_HELD) }

// await spins, as most holders leave within a microsecond, and then naps, as one may need this core.
func (l *lock) await() bool {
	const spins = 2000
	for tries := 0; ; tries++ {
		switch state := atomic.LoadUint32(&l.state); {
		case state == C.OFI_ENDED:
			return false
		case state == C.OFI_FREE && atomic.CompareAndSwapUint32(&l.state, state, C.OFI_HELD):
			return true
		case tries > spins:
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
		}
	}
}

//go:nosplit
func (l *lock) leave() { atomic.StoreUint32(&l.state, C.OFI_FREE) }

// end is the last leave.
func (l *lock) end() { atomic.StoreUint32(&l.state, C.OFI_ENDED) }
