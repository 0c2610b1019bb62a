//go:build !amd64

// Package leafcall calls C from the direct entry, which is already on a C thread's stack.
package leafcall

// C is never reached, since there is no direct entry here.
func C(_, _, _, _, _ uintptr) int { panic("pmr: no direct entry") }
