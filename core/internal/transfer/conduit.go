package transfer

import (
	"sync"

	"pmr/core/internal/control"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
)

// Sink is what a conduit's records go to, and come from.
type Sink = relay.Sink

// Conduit carries one-sided requests and their answers between two ranks, as records with a tag.
// Whoever advances it serves them: a wait, or a porter. Its methods need its lock, which over a
// wire is the wire's, and covers the sink too.
type Conduit interface {
	sync.Locker
	// Open makes the channel, unless it exists, and checks that the caller may use it. The methods
	// below need that, apart from Close.
	Open(c Caller) error
	// Channel returns nil for rings.
	Channel() *relay.Channel

	// Limits returns the longest payloads of Reserve and of Lend. The latter may be 0.
	Limits() (packed, lent uintptr)
	// Reserve is for the sink's Pump. It returns where to put a payload, if there is room. Publish follows.
	Reserve(tag uint64, bytes uintptr) (payload uintptr, ok bool)
	Publish()
	// Lend sends from the memory itself, which is read for as long as Lent says, or until Reclaim.
	Lend(tag uint64, address, bytes uintptr) (position uint64, ok bool)
	Lent(position uint64) bool
	Reclaim()

	// Start pumps the sink. What is not urgent may leave a little later, but needs no further call.
	Start(c Caller, urgent bool)
	// Advance takes the steps that are possible now, and reports whether there was one.
	Advance(c Caller) bool
	// Established reports whether the peer will notice what was published, even if this end closes.
	Established() bool
	// Fate returns what is known of the peer's process, and why it is out of reach, if that is known.
	Fate() (control.Fate, error)
	// Stranded returns why the caller would wait in vain, or nil.
	Stranded(c Caller) error

	// Shut tells the peer that nothing more is read. The sink may call it from Take.
	Shut()
	Close(c Caller)
}

// NewConduit opens nothing, and takes no conduit's lock. from and to are ranks in the context,
// which is being served.
func (e *Endpoint) NewConduit(target Target, context uint64, from, to int, sink Sink) Conduit {
	key := provider.Key{Context: context, Use: provider.Accesses, Send: int32(from), Receive: int32(to)}
	if target.Route.Network == nil {
		return &ringConduit{endpoint: e, target: target, key: key, sink: sink}
	}
	e.lodge.notePeer(context, target)
	e.noteRank(target)
	return &wireConduit{Wire: e.hub.Wire(target.Peer, target.Route), key: key, sink: sink}
}

// Listen opens the wire to a rank that could not ask for one: another library reaches it.
func (e *Endpoint) Listen(c Caller, target Target) error {
	wire := e.hub.Wire(target.Peer, target.Route)
	wire.Lock()
	defer wire.Unlock()
	defer e.hub.Alarm.Now()
	return wire.Begin(c.ID())
}

type wireConduit struct {
	*relay.Wire
	channel *relay.Channel
	key     provider.Key
	sink    Sink
	closed  bool
}

func (w *wireConduit) Open(c Caller) error {
	if w.channel != nil && w.Permits(c.ID()) {
		return nil
	}
	if err := w.Begin(c.ID()); err != nil {
		return err
	}
	if w.claim(); w.channel.Gone() {
		w.sink.End()
	}
	return nil
}

func (w *wireConduit) claim() {
	if w.channel == nil {
		w.channel = w.Serve(w.key, w.sink)
	}
}

func (w *wireConduit) Channel() *relay.Channel { return w.channel }

func (*wireConduit) Limits() (packed, lent uintptr) { return relay.PackedBytes, relay.LentBytes }

func (w *wireConduit) Reserve(tag uint64, bytes uintptr) (uintptr, bool) {
	payload, ok := w.channel.Reserve(tag, bytes)
	return offheap.Address(payload), ok
}

func (*wireConduit) Publish() {}

func (w *wireConduit) Lend(tag uint64, address, bytes uintptr) (uint64, bool) {
	return w.channel.Lend(tag, offheap.Bytes(address, bytes))
}

func (w *wireConduit) Lent(position uint64) bool { return w.channel.Lent(position) }

func (w *wireConduit) Reclaim() {
	if w.channel != nil {
		w.channel.Reclaim()
	}
}

func (w *wireConduit) Start(c Caller, urgent bool) { w.channel.Start(c.ID(), urgent) }

func (w *wireConduit) Advance(c Caller) bool { return w.Wire.Advance(c.ID()) }

func (w *wireConduit) Established() bool { return w.Writable() }

func (w *wireConduit) Fate() (control.Fate, error) { return w.channel.Fate() }

func (w *wireConduit) Stranded(c Caller) error { return w.channel.Stranded(c.ID()) }

func (w *wireConduit) Shut() { w.channel.Shut() }

func (w *wireConduit) Close(c Caller) {
	if w.closed = true; w.channel != nil {
		w.channel.Close(c.ID())
	}
}
