// Package leafcall calls C from the direct entry, which is already on a C thread's stack.
package leafcall

// C calls a function of up to four words. It must never be called on a goroutine.
func C(function, a, b, c, d uintptr) int
