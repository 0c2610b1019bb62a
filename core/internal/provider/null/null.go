// Package null is the provider for the null rank, where every transfer completes at once.
package null

import (
	"pmr/core/internal/control"
	"pmr/core/internal/provider"
	"pmr/core/internal/ring"
)

type void struct{}

// New returns the provider.
func New(provider.Host) provider.Provider { return void{} }

func (void) Name() string { return "null" }

func (void) Reaches(peer *control.Peer) bool { return peer == nil }

func (v void) Open(_ *control.Peer, _ provider.Key, pair *ring.Pair) (provider.Channel, error) {
	pair.OpenVoid()
	return v, nil
}

func (void) Close() {}
