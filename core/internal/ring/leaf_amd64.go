package ring

// wake wakes all who sleep on a futex word.
//
//go:noescape
func wake(word *uint32)

// Yield offers the core to another thread.
func Yield()

// Pause tells the processor that this is a spin.
func Pause()
