package ring

// wake wakes all who sleep on a futex word.
//
//go:noescape
func wake(word *uint32)

// Yield offers the core to another thread.
func Yield()

// Pause tells the processor that this is a spin.
func Pause()

// prefetch starts to load the lines at count addresses; count is not 0.
//
//go:noescape
func prefetch(addresses *uintptr, count uintptr)

// copyPastCache copies whole lines, at least one, to an aligned place, and then fences.
func copyPastCache(to, from, bytes uintptr)

// settledTicks reads a clock once all earlier loads and stores are done.
func settledTicks() uint64
