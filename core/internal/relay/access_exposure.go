package relay

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/provider"
)

// exposures is a hub's spaces.
type exposures struct {
	// Warn shows the user a line. Set it before the node starts.
	Warn func(text string)

	warned    sync.Once
	exposedMu sync.Mutex
	exposed   []*Exposure
}

// Exposure is this rank's part of a heap or region, as RDMA reaches it.
type Exposure struct {
	hub            *Hub
	name           SpaceName
	address, bytes uintptr

	mu      sync.Mutex                                // taken after a wire's lock
	pins    map[provider.Domain]provider.Registration // nil where that has failed
	holders map[*Wire]provider.Domain                 // of keys
	retired provider.Domain                           // whose key a rank holds that was declared dead, or nil
	closing bool
}

// Expose lets peers ask for a space's key.
func (h *Hub) Expose(name SpaceName, address, bytes uintptr) *Exposure {
	x := &Exposure{
		hub: h, name: name, address: address, bytes: bytes,
		pins: map[provider.Domain]provider.Registration{}, holders: map[*Wire]provider.Domain{},
	}
	h.exposedMu.Lock()
	defer h.exposedMu.Unlock()
	h.exposed = append(h.exposed, x)
	return x
}

func (e *exposures) find(wanted func(*Exposure) bool) *Exposure {
	e.exposedMu.Lock()
	defer e.exposedMu.Unlock()
	if i := slices.IndexFunc(e.exposed, wanted); i >= 0 {
		return e.exposed[i]
	}
	return nil
}

func (e *exposures) exposure(name SpaceName) *Exposure {
	return e.find(func(x *Exposure) bool { return x.name == name })
}

// lend returns a space that holds the addresses from low up to high, and its registration, or two nils.
func (e *exposures) lend(domain provider.Domain, low, high uintptr) (*Exposure, provider.Registration) {
	if x := e.find(func(x *Exposure) bool { return x.address <= low && high <= x.address+x.bytes }); x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		if registration := x.pin(domain); registration != nil {
			return x, registration
		}
	}
	return nil, nil
}

func (e *exposures) warnOfServing(cause error) {
	e.warned.Do(func() {
		e.Warn(fmt.Sprintf("some puts and gets go without RDMA, and need their target's processor: %v", cause))
	})
}

func (x *Exposure) pin(domain provider.Domain) provider.Registration {
	if x.closing || x.bytes == 0 || domain == x.retired {
		return nil
	}
	registration, tried := x.pins[domain]
	if !tried {
		var err error
		if registration, err = domain.Pin(x.address, x.bytes, provider.ForPeers); err != nil {
			x.hub.warnOfServing(err)
		}
		x.pins[domain] = registration
	}
	return registration
}

func (x *Exposure) grant(to *Wire, domain provider.Domain) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if registration := x.pin(domain); registration != nil {
		x.holders[to] = domain
		to.sendKeyNote(keyNote{Step: keyGranted, Space: x.name, Source: registration.Source()})
	}
}

func (x *Exposure) takeBack(from *Wire) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.holders, from)
	x.unpinRetired()
}

// dropHolder follows the end of a wire. A domain's key is the same for all peers, so one that may
// still write is kept out by retiring it. The others then go on with requests.
func (e *exposures) dropHolder(w *Wire, mayWrite bool) {
	e.exposedMu.Lock()
	exposed := slices.Clone(e.exposed)
	e.exposedMu.Unlock()
	for _, x := range exposed {
		x.mu.Lock()
		domain := x.holders[w]
		delete(x.holders, w)
		if domain != nil && mayWrite && x.retired == nil && !x.closing {
			x.retired = domain
			for holder, theirs := range x.holders {
				if theirs == domain {
					holder.sendKeyNote(keyNote{Step: keyRetired, Space: x.name})
				}
			}
		}
		x.unpinRetired()
		x.mu.Unlock()
	}
}

func (x *Exposure) unpinRetired() {
	if x.retired == nil || x.closing || slices.Contains(slices.Collect(maps.Values(x.holders)), x.retired) {
		return
	}
	if registration := x.pins[x.retired]; registration != nil {
		registration.Close()
		x.pins[x.retired] = nil
	}
}

func (x *Exposure) heldBy(w *Wire) provider.Domain {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.holders[w]
}

// Withdrawal is the end of an Exposure. One goroutine uses it, and holds no wire's lock.
type Withdrawal struct {
	x       *Exposure
	awaited []awaited
}

// awaited is a wire whose peer may hold the key, or whose transfers up to a number may concern the space.
type awaited struct {
	*Wire
	number uint64
}

// Withdraw recalls the space's keys, and gives back those of the other ranks' parts.
func (x *Exposure) Withdraw() *Withdrawal {
	x.mu.Lock()
	x.closing = true
	for w := range x.holders {
		w.sendKeyNote(keyNote{Step: keyRecalled, Space: x.name})
	}
	x.mu.Unlock()

	d := &Withdrawal{x: x}
	for _, w := range x.hub.Wires() {
		w.Lock()
		var last uint64
		for _, t := range w.rdma.live.Items() {
			if d.concerns(t) {
				last = t.number
			}
		}
		if g := w.rdma.grants[x.name]; g != nil {
			if delete(w.rdma.grants, x.name); g.valid {
				w.returnKey(g)
				last = w.rdma.flushed
			}
		}
		if last > w.rdma.ended || x.heldBy(w) != nil {
			d.awaited = append(d.awaited, awaited{w, last})
		}
		w.Unlock()
	}
	return d
}

func (d *Withdrawal) concerns(t *Transfer) bool {
	x := d.x
	return t.grant != nil && t.grant.name == x.name || t.lender == x || t.needsBuffer() && t.local.Touches(x.address, x.address+x.bytes)
}

// Poll answers Finished once all keys are back, and this rank's transfers have landed.
func (d *Withdrawal) Poll(t Thread) direct.Progress {
	progress := direct.Stalled
	d.awaited = slices.DeleteFunc(d.awaited, func(w awaited) bool {
		w.Lock()
		defer w.Unlock()
		if w.Advance(t) {
			progress = direct.Moved
		}
		return w.ended || w.rdma.ended >= w.number && d.x.heldBy(w.Wire) == nil
	})
	if len(d.awaited) == 0 {
		return direct.Finished
	}
	return progress
}

// Close unpins the space. If Poll has not finished, it first cuts off whatever could touch the program's memory.
func (d *Withdrawal) Close() {
	x := d.x
	for _, w := range d.awaited {
		w.Lock()
		clings := false
		for _, t := range w.rdma.live.Items() {
			if t.lane != nil && d.concerns(t) {
				if t.drop(); t.grant.name != x.name {
					t.lane.fail(ErrBufferGone)
				}
				clings = clings || t.borrows()
			}
		}
		if domain := x.heldBy(w.Wire); domain != nil && !w.ended {
			domain.Halt()
		}
		if clings {
			w.sever()
		}
		w.Unlock()
	}
	for _, registration := range x.pins { // which no longer changes
		if registration != nil {
			registration.Close()
		}
	}
	x.hub.exposedMu.Lock()
	defer x.hub.exposedMu.Unlock()
	x.hub.exposed = slices.DeleteFunc(x.hub.exposed, func(other *Exposure) bool { return other == x })
}

var errSevered = errors.New("it did not answer an access, and only closing the connection could free this rank's memory")

// sever ends the wire, so that its transfers let go of the program's memory.
func (w *Wire) sever() { w.end(control.Died, fmt.Errorf("is out of reach: %w", errSevered)) }
