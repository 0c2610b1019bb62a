//go:build !cgo

package mpir

import "pmr/core/launch"

// New returns no Debugger, since only C can define the interface's symbols.
func New(int) launch.Debugger { return nil }
