//go:build !verbs || !cgo

package verbs

import (
	"errors"

	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
)

var errNotBuilt = errors.New("this pmr was built without verbs; install rdma-core's headers " +
	"(libibverbs-dev, or rdma-core-devel), and build pmr again")

// New says that this build has no verbs.
func New(host provider.Host) (provider.Network, error) {
	return nil, unavailable(host.Settings, errNotBuilt)
}

// Describe says that this build has no verbs.
func Describe(s settings.Settings) (string, error) { return "", unavailable(s, errNotBuilt) }
