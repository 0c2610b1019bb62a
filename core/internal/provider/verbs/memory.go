//go:build verbs

package verbs

// #include "shim.h"
import "C"

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/words"
)

// locked counts the bytes that this process's registrations have pinned.
var locked atomic.Uint64

func currentLockLimit() lockLimit {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) // fails only for an unknown resource
	return lockLimit{limit.Cur, locked.Load()}
}

// domain is a protection domain. A device's wires share one, so that a heap is pinned once.
type domain struct {
	handle   *C.struct_ibv_pd
	users    atomic.Int32 // the network, its wires and their registrations
	ringOnly bool
}

func newDomain(d device, ringOnly bool) (*domain, error) {
	handle, err := C.pmr_ibv_alloc_pd(d.context)
	if _, err = made(handle, err); err != nil {
		return nil, currentLockLimit().explain("create a protection domain", err)
	}
	created := &domain{handle: handle, ringOnly: ringOnly}
	created.users.Store(1)
	return created, nil
}

func (d *domain) release() {
	if d.users.Add(-1) == 0 {
		C.pmr_ibv_dealloc_pd(d.handle)
	}
}

// What a registration allows, beyond reads by the local device.
const (
	forSending   = 0
	forFetching  = C.IBV_ACCESS_LOCAL_WRITE
	forPeerRead  = C.IBV_ACCESS_REMOTE_READ
	forPeerWrite = C.IBV_ACCESS_LOCAL_WRITE | C.IBV_ACCESS_REMOTE_WRITE
)

// registration implements provider.Registration.
type registration struct {
	target
	domain    *domain
	region    *C.struct_ibv_mr // nil for no bytes
	remoteKey uint32
	pinned    uint64
}

func (d *domain) register(address, bytes uintptr, access int) (*registration, error) {
	r := &registration{target: target{address: address}, domain: d}
	if bytes == 0 {
		return r, nil
	}
	region, err := C.pmr_ibv_reg_mr(d.handle, offheap.At(address), C.size_t(bytes), C.int(access))
	if r.region, err = made(region, err); err != nil {
		return nil, currentLockLimit().explain("register "+words.Bytes(uint64(bytes)), err)
	}
	page := uintptr(os.Getpagesize())
	r.key, r.remoteKey = uint32(region.lkey), uint32(region.rkey)
	r.pinned = uint64((address%page + bytes + page - 1) / page * page)
	locked.Add(r.pinned)
	d.users.Add(1)
	return r, nil
}

func (r *registration) Source() provider.Source {
	return provider.Source{Address: uint64(r.address), Key: uint64(r.remoteKey)}
}

func (r *registration) Close() {
	if r != nil && r.region != nil {
		C.pmr_ibv_dereg_mr(r.region) // fails only while a memory window is bound, and we have none
		r.region = nil
		locked.Add(-r.pinned)
		r.domain.release()
	}
}

// ringMemory is registered memory of our own.
type ringMemory struct {
	mapping offheap.Mapping
	*registration
}

func (m *ringMemory) open(d *domain, bytes uint64, access int) (err error) {
	if m.mapping, err = offheap.Private(uintptr(bytes)); err != nil {
		return err
	}
	_ = unix.Madvise(m.bytes(), unix.MADV_DONTFORK) // it only spares a fork the copying
	m.registration, err = d.register(m.mapping.Address, m.mapping.Bytes, access)
	return err
}

func (m *ringMemory) bytes() []byte { return offheap.Bytes(m.mapping.Address, m.mapping.Bytes) }

func (m *ringMemory) close() {
	m.Close()
	m.mapping.Unmap()
}
