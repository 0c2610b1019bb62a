//go:build ofi && cgo

package ofi

import (
	"bytes"
	"testing"

	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
)

// fetchPair is a wire whose near end fetches.
type fetchPair struct {
	t         *testing.T
	near, far fetcher
}

func forEachFetcher(t *testing.T, test func(p fetchPair)) {
	forEachProvider(t, func(t *testing.T, s settings.Settings) {
		a := newProcess(t, s)
		if !a.own.Fetches {
			t.Skip("pmr does not fetch over this provider")
		}
		near, far := join(t, a, newProcess(t, s))
		test(fetchPair{t, near.(fetcher), far.(fetcher)})
	})
}

func (p fetchPair) register(on fetcher, memory []byte) provider.Registration {
	r, err := on.Register(offheap.Address(memory), uintptr(len(memory)), on == p.near)
	must(p.t, err)
	p.t.Cleanup(r.Close)
	return r
}

func (p fetchPair) await(target provider.Registration) (err error) {
	until(p.t, func() (done bool) {
		_, _ = p.far.Read(nil)
		done, err = p.near.Fetched(target)
		return done || err != nil
	})
	return err
}

func TestOverEachFetchesOverlapAndComeInParts(t *testing.T) {
	forEachFetcher(t, func(p fetchPair) {
		const size = 100_000
		p.near.e.maxTransfer = size / 3
		var sources, targets [][]byte
		var registered []provider.Registration
		for i := range 2*readsPerWire + 1 {
			source, target := randomMemory(p.t, size+1)[1:], randomMemory(p.t, size+3)[3:]
			length := size * i / (2 * readsPerWire)
			sources, targets = append(sources, append(bytes.Clone(source[:length]), target[length:]...)), append(targets, target)
			registered = append(registered, p.register(p.near, target))
			p.near.Fetch(registered[i], p.register(p.far, source).Source(), uintptr(length))
		}
		for i := len(registered) - 1; i >= 0; i-- {
			if must(p.t, p.await(registered[i])); !bytes.Equal(targets[i], sources[i]) {
				p.t.Errorf("fetch %d brought other bytes", i)
			}
		}
	})
}

func TestOverEachNothingIsWrittenAfterAWireCloses(t *testing.T) {
	forEachFetcher(t, func(p fetchPair) {
		source, target := randomMemory(p.t, 1<<20), randomMemory(p.t, 1<<20)
		other := plain(p.near.e.anyOtherWire())
		p.near.Fetch(p.register(p.near, target), p.register(p.far, source).Source(), 1<<20)
		p.near.Close() // while the far end is silent
		clear(target)
		for range 1000 {
			_, _ = p.far.Read(nil)
			_, _ = other.Read(nil)
		}
		if bytes.Count(target, []byte{0}) != len(target) {
			p.t.Fatal("the fetch went on")
		}
	})
}

// anyOtherWire returns a wire that only drives the endpoint.
func (e *endpoint) anyOtherWire() provider.Wire { return &wire{e: e} }
