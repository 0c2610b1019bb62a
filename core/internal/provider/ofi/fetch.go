//go:build ofi && cgo

package ofi

// #include "shim.h"
import "C"

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/provider"
	"pmr/core/internal/words"
)

const (
	// maxRead bounds how long one read holds the lock, or a closing wire.
	maxRead = 16 << 20
	// readsPerWire keeps a silent peer from holding all reads.
	readsPerWire = 8
	// closeGrace is how long a closing wire waits for its reads.
	closeGrace = time.Second
)

// registration is memory that libfabric knows, and the fetch into it.
type registration struct {
	e       *endpoint
	region  *C.struct_fid_mr // nil if none is needed
	address uintptr
	own     provider.Source

	source      provider.Source
	done, bytes uintptr
	reading     uintptr // the length of the read under way
	operation   int
	failure     error
}

func random64() uint64 {
	var bytes [8]byte
	_, _ = rand.Read(bytes[:])
	return binary.LittleEndian.Uint64(bytes[:])
}

func (e *endpoint) register(address, bytes uintptr, access C.uint64_t) (*registration, error) {
	var region *C.struct_fid_mr
	result := keyInUse
	for tries := 0; result == keyInUse && tries < 100; tries++ {
		var key uint64
		if e.choosesKeys { // all ones means that there is no key
			key = random64() >> max(64-8*e.keyBytes, 1)
		}
		result = status(C.ofi_register(e.port, C.uintptr_t(address), C.size_t(bytes), access, C.uint64_t(key), &region))
	}
	if result != 0 {
		return nil, registrationError(bytes, result)
	}
	r := &registration{e: e, region: region, address: address}
	e.regions[r] = struct{}{}
	if e.attachesRegions {
		if result = status(C.ofi_attach(e.port, region)); result != 0 {
			r.closeLocked()
			return nil, registrationError(bytes, result)
		}
	}
	r.own.Key = uint64(region.key)
	if e.virtualAddresses {
		r.own.Address = uint64(address)
	}
	return r, nil
}

// lockLimit returns ulimit -l.
func lockLimit() (bytes uint64, limited bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
	return limit.Cur, err == nil && limit.Cur != unix.RLIM_INFINITY
}

func registrationError(bytes uintptr, cause status) error {
	size := words.Bytes(uint64(bytes))
	if limit, limited := lockLimit(); limited && (cause == -C.FI_ENOMEM || cause == -C.FI_EPERM) {
		return fmt.Errorf("cannot register %s for ofi: ulimit -l is %s; raise it, or set PMR_PROVIDER=tcp", size, words.Bytes(limit))
	}
	return fmt.Errorf("cannot register %s for ofi: %w; FI_LOG_LEVEL=warn shows why", size, cause)
}

func (r *registration) Source() provider.Source { return r.own }

func (r *registration) descriptor() C.uintptr_t {
	if r.region == nil {
		return 0
	}
	return C.uintptr_t(uintptr(r.region.mem_desc))
}

func (r *registration) Close() {
	if r.e.lock.enter() {
		r.closeLocked()
		r.e.lock.leave()
	}
}

func (r *registration) closeLocked() {
	if r.region != nil {
		C.ofi_close(&r.region.fid)
		r.region = nil
		delete(r.e.regions, r)
	}
}

func (r *registration) completed(failure error) {
	r.done, r.reading, r.failure = r.done+r.reading, 0, failure
}

func (r *registration) ended() bool { return r.done == r.bytes || r.failure != nil }

// fetcher is a wire on an endpoint with RMA. It is an Accessor too.
type fetcher struct{ *wire }

func (f fetcher) Register(address, bytes uintptr, receives bool) (provider.Registration, error) {
	e := f.e
	if bytes == 0 || receives && !e.registersLocal {
		return &registration{e: e, address: address}, nil
	}
	access := C.uint64_t(C.FI_REMOTE_READ)
	if receives {
		access = C.FI_READ
	}
	if !e.lock.enter() {
		return nil, e.ended()
	}
	defer e.lock.leave()
	r, err := e.register(address, bytes, access)
	if errors.Is(err, unpinnable) || errors.Is(err, unsupported) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (f fetcher) Fetch(target provider.Registration, source provider.Source, bytes uintptr) {
	if !f.e.lock.enter() {
		return
	}
	r := target.(*registration)
	r.source, r.done, r.bytes, r.failure = source, 0, bytes, nil
	f.fetching = append(f.fetching, r)
	f.advanceFetches()
	f.e.lock.leave()
}

func (f fetcher) Fetched(target provider.Registration) (bool, error) {
	if !f.e.lock.enter() {
		return false, f.e.ended()
	}
	defer f.e.lock.leave()
	r := target.(*registration)
	if !r.ended() {
		f.e.poll()
	}
	f.advanceFetches()
	if r.failure != nil {
		return false, fmt.Errorf("libfabric cannot read the peer's memory: %w; FI_LOG_LEVEL=warn shows why", r.failure)
	}
	return r.ended(), nil
}

// advanceFetches starts the next read of each of the oldest fetches.
func (w *wire) advanceFetches() {
	e := w.e
	w.fetching = slices.DeleteFunc(w.fetching, (*registration).ended)
	for _, r := range w.fetching[:min(len(w.fetching), readsPerWire)] {
		if r.reading != 0 || e.reads.empty() {
			continue
		}
		bytes, operation := min(r.bytes-r.done, e.maxTransfer), e.reads.next()
		switch result := status(C.ofi_read(e.address, C.int(operation), C.uintptr_t(r.address+r.done), C.size_t(bytes),
			r.descriptor(), w.address, C.uint64_t(r.source.Address+uint64(r.done)), C.uint64_t(r.source.Key))); result {
		case 0:
			r.reading, r.operation = bytes, operation
			e.started(&e.reads, r)
		case again:
			return
		default:
			r.failure = result
		}
	}
}

// stopTransfers reports whether libfabric will leave the memory of the wire's fetches and accesses
// alone. Few providers can cancel one, so it waits for them, with the lock held.
func (w *wire) stopTransfers() bool {
	fetching := w.fetching
	w.fetching = nil
	isReading := func(r *registration) bool { return r.reading != 0 }
	for _, r := range fetching {
		if isReading(r) {
			C.ofi_cancel(w.e.port, C.int(r.operation))
		}
	}
	accesses := w.accesses
	w.accesses = nil
	for start := time.Now(); slices.ContainsFunc(fetching, isReading) || accesses != nil && accesses.running > 0; {
		if w.e.poll() {
			continue
		}
		if time.Since(start) > closeGrace {
			return w.process.SeenToEnd() // then all that it sent has been taken
		}
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
	}
	return true
}
