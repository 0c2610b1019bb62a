package layout

// The compiler runs out of registers in a slab's loops, which then take twice as long.
const hasLoops = true

// copySlab is copyRuns.
//
//go:noescape
func copySlab(s *slab, to, toRow, toPlane, from, fromRow, fromPlane uintptr)

// streamSlab packs a slab past the cache. Its run and the place that it goes to are multiples of 4.
//
//go:noescape
func streamSlab(s *slab, to, toRow, toPlane, from, fromRow, fromPlane uintptr)

// copyTwins makes a shift that has a twin.
//
//go:noescape
func copyTwins(s *shift, from uintptr)
