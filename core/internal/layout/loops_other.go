//go:build !amd64

package layout

const hasLoops = false

func copySlab(_ *slab, _, _, _, _, _, _ uintptr) {}

func streamSlab(_ *slab, _, _, _, _, _, _ uintptr) {}

func copyTwins(_ *shift, _ uintptr) {}
