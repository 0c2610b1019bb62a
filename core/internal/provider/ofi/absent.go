//go:build !ofi || !cgo

package ofi

import (
	"errors"

	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
)

var errNotBuilt = errors.New("pmr was built without libfabric's headers; " +
	"install libfabric-dev (Debian, Ubuntu) or libfabric-devel (Fedora, SUSE), and build pmr again")

// New says how to get this provider.
func New(host provider.Host) (provider.Network, error) {
	return nil, blameName(host.Settings, errNotBuilt)
}

// Describe says how to get this provider.
func Describe(s settings.Settings) (string, error) { return "", blameName(s, errNotBuilt) }
