//go:build verbs

package verbs

/*
#cgo LDFLAGS: -ldl
#include "shim.h"
*/
import "C"

import (
	"cmp"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// load opens libibverbs for good, since its drivers cannot be unloaded.
var load = sync.OnceValue(func() error {
	if reason := C.pmr_verbs_load(); reason != nil {
		return fmt.Errorf("cannot load libibverbs (%s); install rdma-core 35 or newer (libibverbs1 and ibverbs-providers)",
			C.GoString(reason))
	}
	return nil
})

// prepareForFork reports whether the program's memory must stay unregistered. It comes after the
// first listing of devices, which reads RDMAV_FORK_SAFE, and before one is opened.
//
// A kernel before 5.12 shares pinned pages with a forked child, and the parent's next write moves
// it away from the page that the device uses. ibv_fork_init prevents that by leaving such pages
// out of the child. That is right for our queues and rings, but the child may need the program's
// pages, so those are registered only if the program has made that choice itself.
var prepareForFork = sync.OnceValues(func() (ringOnly bool, warning string) {
	if C.pmr_ibv_is_fork_initialized() != C.IBV_FORK_DISABLED {
		return false, ""
	}
	if C.pmr_ibv_fork_init() != 0 {
		warning = "on this kernel a fork can break the verbs connections, as libibverbs was in use before pmr; set RDMAV_FORK_SAFE=1"
	}
	return true, warning
})

// made turns the result of a call that returns NULL and sets errno into Go's form.
func made[T any](object *T, errno error) (*T, error) {
	if object == nil {
		return nil, cmp.Or(errno, error(unix.EINVAL))
	}
	return object, nil
}

// outcome does so for a call that returns an errno. A few drivers negate it.
func outcome(result C.int) error {
	if result == 0 {
		return nil
	}
	return unix.Errno(max(result, -result))
}
