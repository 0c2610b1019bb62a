package mpi

import (
	"fmt"
	"testing"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/conformance"
	"pmr/core/internal/provider"
)

// Without lingering, a rendezvous makes Close wait for the peer, which the suite does not allow.
func TestConformance(t *testing.T) {
	defer func(before time.Duration) { grace = before }(grace)
	grace = time.Millisecond
	for _, mode := range []struct {
		protocol string
		lingers  bool
	}{{"eager", false}, {"mixed", true}, {"rendezvous", true}} {
		t.Run(fmt.Sprintf("%s,lingers=%v", mode.protocol, mode.lingers), func(t *testing.T) {
			var pairs []*fakeMPI
			sides := 0
			conformance.Run(t, conformance.Subject{Network: func(host provider.Host) (provider.Network, error) {
				if sides%2 == 0 {
					pairs = append(pairs, &fakeMPI{size: 2, level: boot.ThreadMultiple, eagerUpTo: protocols[mode.protocol], announces: mode.lingers})
				}
				sides++
				return New(host, pairs[len(pairs)-1].host(1-sides%2), 7)
			}})
			Finish()
			for _, m := range pairs {
				if mode.lingers && m.inUse() != 0 {
					t.Errorf("%d requests and messages are left", m.inUse())
				}
			}
		})
	}
}
