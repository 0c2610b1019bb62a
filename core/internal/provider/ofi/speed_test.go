//go:build ofi && cgo

package ofi

import (
	"testing"

	"pmr/core/internal/settings"
)

// BenchmarkMessage is the processor's time for a Write and a Read, with no trip between cores.
func BenchmarkMessage(b *testing.B) {
	s := settings.Settings{OFIProvider: "shm"}
	near, far := join(b, newProcess(b, s), newProcess(b, s))
	out, in := [][]byte{make([]byte, 40)}, [][]byte{make([]byte, readAhead)}
	for b.Loop() {
		_, _ = near.Write(out)
		if n, err := far.Read(in); n != len(out[0]) {
			b.Fatal(n, err)
		}
		near, far = far, near
	}
}
