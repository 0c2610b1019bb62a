// Package mpi carries data over the host program's own MPI, through a boot.Host.
package mpi

import (
	"errors"

	"pmr/core/internal/boot"
	"pmr/core/internal/provider"
)

// New makes the network of one communicator. Its ranks all give the same context.
func New(_ provider.Host, _ boot.Host, _ uint64) (provider.Network, error) {
	return nil, errors.New("this build has no mpi provider")
}
