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
func New(provider.Host) (provider.Network, error) { return nil, errNotBuilt }

// Describe says how to get this provider.
func Describe(settings.Settings) (string, error) { return "", errNotBuilt }
