// Package headroom keeps a calling thread's goroutine stack large. A signal handler that the
// program installs without SA_ONSTACK runs on whichever stack is current, and would overrun
// the few kilobytes that Go gives a goroutine.
package headroom

// Reserve grows the stack, if it must, to leave 256 KiB free. Untouched pages cost no memory.
// Each garbage collection may halve the stack again, so a wait calls this at every turn.
func Reserve()
