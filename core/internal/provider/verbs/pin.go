//go:build verbs && cgo

package verbs

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"pmr/core/internal/provider"
	"pmr/core/internal/words"
)

// spareShare is the part of ulimit -l that accesses, which can do without, leave to further wires.
const spareShare = 8

var errOldKernel = errors.New("this kernel would share registered memory with a forked child; " +
	"set RDMAV_FORK_SAFE=1 if no child uses that memory, or run Linux 5.13 or later")

var rights = [...]int{
	provider.ForWrites: forSending, provider.ForReads: forFetching, provider.ForBounces: forFetching,
	provider.ForPeers: forPeerRead | forPeerWrite,
}

// Pin implements provider.Domain.
func (d *domain) Pin(address, bytes uintptr, purpose provider.Purpose) (provider.Registration, error) {
	if d.ringOnly && purpose != provider.ForBounces {
		return nil, errOldKernel
	}
	before := currentLockLimit()
	r, err := d.register(address, bytes, rights[purpose])
	if errors.Is(err, unix.EFAULT) || errors.Is(err, unix.EOPNOTSUPP) {
		return nil, fmt.Errorf("the kernel will not pin %s for verbs, as happens with mapped files; use other memory", words.Bytes(uint64(bytes)))
	} else if err != nil {
		return nil, err
	}
	// A process that has got past its limit is not bound by it.
	if r.pinned <= before.left() && before.left()-r.pinned < before.bytes/spareShare {
		r.Close()
		return nil, before.explain("register "+words.Bytes(uint64(bytes))+" and keep room for connections", unix.ENOMEM)
	}
	return r, nil
}

// Halt has nothing to do: a device stops using memory as it is deregistered.
func (*domain) Halt() {}

func (r *registration) localKey() uint32 { return r.key }

// AccessTraits implements provider.Accessor.
func (w *wire) AccessTraits() provider.AccessTraits {
	return provider.AccessTraits{
		Domain: w.domain, Longest: w.maxRead, BounceBytes: uintptr(w.Ring), PinsLocal: true, Ordered: true, Unattended: true,
	}
}
