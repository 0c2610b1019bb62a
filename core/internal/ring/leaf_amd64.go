package ring

// wake wakes all who sleep on a futex word.
//
//go:noescape
func wake(word *uint32)

// Yield offers the core to another thread.
func Yield()

// Pause tells the processor that this is a spin.
func Pause()

// prefetch starts to load the lines of count entries, which is not 0.
//
//go:noescape
func prefetch(entries *watched, count uintptr)

// fetchLines starts to load memory, and claimLines to take it from other caches, to be written.
func fetchLines(address, bytes uintptr)
func claimLines(address, bytes uintptr)

// FenceStores keeps stores that bypass the cache ahead of later ones.
func FenceStores()

// streamLines copies whole lines, at least one, to an aligned place, and then fences.
func streamLines(to, from, bytes uintptr)

// copyLinesBackwards is streamLines with ordinary stores, from the last line to the first. It needs AVX.
func copyLinesBackwards(to, from, bytes uintptr)

// settledTicks reads a clock once all earlier loads and stores are done.
func settledTicks() uint64

// Ticks reads the clock that the tools use too.
func Ticks() uint64
