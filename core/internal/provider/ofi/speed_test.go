//go:build ofi && cgo

package ofi

import (
	"testing"

	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
)

// BenchmarkPingPong times a round trip over wires alone, which tells their cost from that of the layers above.
func BenchmarkPingPong(b *testing.B) {
	s := settings.Settings{OFIProvider: "shm"}
	near, far := join(b, newProcess(b, s), newProcess(b, s))
	play := func(w provider.Wire, serves bool) {
		out, in := [][]byte{make([]byte, 40)}, [][]byte{make([]byte, readAhead)}
		for turn := range 2 * b.N {
			for n := 0; n == 0; {
				if serves == (turn%2 == 0) {
					n, _ = w.Write(out)
				} else {
					n, _ = w.Read(in)
				}
			}
		}
	}
	b.ResetTimer()
	go play(far, false)
	play(near, true)
}
