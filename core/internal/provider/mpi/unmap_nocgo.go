//go:build !cgo

package mpi

import "pmr/core/internal/offheap"

// Without cgo there is no MPI library to tell.
func unmap(m *offheap.Mapping) { m.Unmap() }
