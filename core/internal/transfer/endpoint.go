// Package transfer moves messages over the providers' channels. It takes the steps that the direct
// entry leaves, waits, and keeps transfers going while their owner does something else.
package transfer

import (
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/contexts"
	"pmr/core/internal/control"
	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/relay"
	"pmr/core/internal/ring"
	"pmr/core/internal/traffic"
)

var linkPool = offheap.Pool{RecordBytes: unsafe.Sizeof(direct.Link{})}

// Endpoint is a process's end of all its links. It belongs to no communicator.
type Endpoint struct {
	Node *control.Node
	// Host is what providers get.
	Host provider.Host
	// OnKnock is told of each channel of letters that a peer opens first. It must not use a link. Set it before Start.
	OnKnock func(provider.Key)
	// Contexts says in which of them peers may open links.
	Contexts contexts.Book

	bell      *ring.Bell
	hub       *relay.Hub
	providers []provider.Provider
	keepers   []provider.RegionKeeper
	log       *slog.Logger
	helper    sync.WaitGroup
	closing   atomic.Bool

	triedIdleAt atomic.Int64 // when Try last swept what is idle

	// The rings that carry windows. The slice is replaced, never changed, so waits read it freely.
	windowRings atomic.Pointer[[]*ringPath]
	chores      atomic.Pointer[[]Chore] // replaced likewise

	lodge      lodge
	worldRanks sync.Map // by *control.Peer, of those that wires were used to

	mu       sync.Mutex
	links    map[linkID]*Link
	connects map[linkID]uint64 // how many links the program has asked for, by name with ordinal 0
}

type linkID struct {
	peer *control.Peer
	provider.Key
}

// Target is a peer, and the way to it.
type Target struct {
	Peer       *control.Peer // nil is the null rank
	From, Rank int           // this process's rank and the peer's, for the log
	World      int           // the peer's rank in the world, for the traffic's accounts
	Route      relay.Route   // with no network, the first provider that reaches the peer serves
	Owner      Owner         // of the links that are made, or nil
}

// Owner is what links are made for.
type Owner interface {
	// Forsaken reports whether nobody will receive what is sent. It stays true, and takes no lock.
	Forsaken() bool
	// AwaitFlush is a wait with no limit, for a rank to take the sends that were posted. The numbers are its Target's.
	AwaitFlush(c Caller, rank, world int, goal Goal) error
}

// Open makes an endpoint, which takes the node over and prefers the providers in the order given.
// It completes host for them. Handlers may be added to the node until Start.
func Open(node *control.Node, host provider.Host, providers func(provider.Host) []provider.Provider) (*Endpoint, error) {
	bell, bellFD, err := offheap.Shared("pmr-bell", ring.BellBytes)
	if err != nil {
		node.Start()
		node.Close()
		return nil, err
	}
	e := &Endpoint{
		Node: node, bell: ring.BellAt(bell.Address), log: slog.New(slog.DiscardHandler),
		links: map[linkID]*Link{}, connects: map[linkID]uint64{},
	}
	if host.Settings.Debug {
		e.log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	// A wait on another thread may outlast Close, and sleeps on the bell.
	runtime.AddCleanup(e, func(bell offheap.Mapping) { bell.Unmap() }, bell)
	e.windowRings.Store(new([]*ringPath))
	e.chores.Store(new([]Chore))
	host.Node, host.Bell, host.BellFD, host.Offered = node, e.bell, bellFD, e.offered
	e.Host, e.providers, e.hub = host, providers(host), relay.NewHub(node, e.bell, e.welcome)
	for _, p := range e.providers {
		if keeper, ok := p.(provider.RegionKeeper); ok {
			e.keepers = append(e.keepers, keeper)
		}
	}
	node.OnGone, e.hub.Warn = e.gone, host.Warn
	return e, nil
}

// Start begins to serve peers.
func (e *Endpoint) Start() {
	e.Node.Start()
	e.helper.Go(e.help)
}

func (e *Endpoint) providerFor(peer *control.Peer) provider.Provider {
	for _, p := range e.providers {
		if p.Reaches(peer) {
			return p
		}
	}
	return nil
}

// Connect returns the next link of this name, whose ordinal it sets. It never waits for the peer.
// Calls for one context come one at a time.
func (e *Endpoint) Connect(c Caller, to Target, key provider.Key) (link *Link, err error) {
	if name := (linkID{to.Peer, key}); to.Route.Network != nil {
		e.noteRank(to)
		link, err = e.connectOverWire(c, name, to.Route)
	} else {
		link, err = e.connectThroughRings(name)
	}
	if err == nil {
		if link.owner, link.rank, link.World = to.Owner, to.Rank, to.World; to.Peer != nil {
			link.account = traffic.Way{Peer: to.World, Provider: link.Provider}.Account()
			link.account.Include(&link.State.Sent)
		}
		e.log.Info("pmr: connected", "rank", to.From, "pid", os.Getpid(), "peer", to.Rank, "provider", link.Provider, "internal", key.Use != provider.Connections)
	}
	return link, err
}

func (e *Endpoint) connectThroughRings(name linkID) (*Link, error) {
	e.mu.Lock()
	id := name
	id.Ordinal = e.connects[name]
	link := e.links[id]
	if link == nil {
		var err error
		if link, err = e.openLocked(id); err != nil {
			e.mu.Unlock()
			return nil, err
		}
	}
	e.connects[name]++
	e.mu.Unlock()
	if id.peer != nil && id.peer.IsSelf() { // nobody else would offer the other end
		if offer := func() error { return e.offered(id.peer, id.Mirror()) }; offer() != nil {
			e.Node.Retry(offer)
		}
	}
	return link, nil
}

// offered opens our end of a link before the program asks for it, so that a sender that must
// leave can hand its messages over.
func (e *Endpoint) offered(peer *control.Peer, key provider.Key) error {
	id, name := linkID{peer, key}, linkID{peer, key}
	name.Ordinal = 0
	e.mu.Lock()
	if e.links[id] != nil || key.Ordinal < e.connects[name] || e.closing.Load() {
		e.mu.Unlock()
		return nil
	}
	link, err := e.openLocked(id)
	e.mu.Unlock()
	if err == nil && !e.welcome(nil, key) && link.Lock(Caller{}) { // the peer must learn that nobody will come
		link.Close(Caller{})
	}
	return err
}

func (e *Endpoint) newLink(id linkID, providerName string) (*Link, error) {
	record, err := linkPool.Get()
	if err != nil {
		return nil, err
	}
	return &Link{State: (*direct.Link)(offheap.At(record)), Provider: providerName, endpoint: e, id: id}, nil
}

func (e *Endpoint) openLocked(id linkID) (*Link, error) {
	chosen := e.providerFor(id.peer)
	if chosen == nil || e.closing.Load() {
		return nil, fault.New(fault.System, "no provider reaches that rank")
	}
	link, err := e.newLink(id, chosen.Name())
	if err != nil {
		return nil, err
	}
	rings := &ringPath{guard: &link.Guard, state: link.State, node: e.Node, peer: id.peer}
	if rings.channel, err = chosen.Open(id.peer, id.Key, &link.State.Ring); err != nil {
		linkPool.Put(uintptr(unsafe.Pointer(link.State)))
		return nil, err
	}
	rings.reader, _ = rings.channel.(provider.Reader)
	link.path = rings
	link.Protect(&link.State.Ownership)
	if rings.fate() != control.Alive {
		link.State.Divert(direct.Failed)
	}
	e.links[id] = link
	if id.Use.CarriesWindows() {
		all := append(slices.Clone(*e.windowRings.Load()), rings)
		e.windowRings.Store(&all)
	}
	return link, nil
}

func (e *Endpoint) remove(link *Link) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.links, link.id)
	all := slices.DeleteFunc(slices.Clone(*e.windowRings.Load()), func(r *ringPath) bool { return r.state == link.State })
	e.windowRings.Store(&all)
}

func (e *Endpoint) gone(peer *control.Peer) {
	e.Divert(func(p *control.Peer, _ uint64) bool { return p == peer })
	for _, keeper := range e.keepers {
		keeper.Gone(peer)
	}
	e.hub.Gone(peer)
	e.bell.Summon()
}

// Divert sends all further calls on the chosen links to the ordinary entry, and wakes every wait.
func (e *Endpoint) Divert(chosen func(peer *control.Peer, context uint64) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, link := range e.links {
		if chosen(id.peer, id.Context) {
			link.State.Divert(direct.Failed)
		}
	}
	e.bell.Ring()
}

// Peers returns the other processes that a context has links to, with the routes to them.
func (e *Endpoint) Peers(context uint64) map[*control.Peer]relay.Route {
	e.mu.Lock()
	defer e.mu.Unlock()
	peers := map[*control.Peer]relay.Route{}
	for id, link := range e.links {
		if (id.Context == context || id.Context == provider.MailContext(context)) && id.peer != nil && !id.peer.IsSelf() {
			peers[id.peer] = link.route
		}
	}
	e.lodge.addPeers(context, peers)
	return peers
}

// Release closes a context's remaining links, and those that peers offer later.
func (e *Endpoint) Release(c Caller, context uint64) {
	e.Contexts.Close(context)
	e.closeLinks(c, func(id linkID) bool { return id.Context == context })
	e.mu.Lock()
	maps.DeleteFunc(e.connects, func(name linkID, _ uint64) bool { return name.Context == context })
	e.mu.Unlock()
	for _, wire := range e.hub.Wires() {
		wire.Lock()
		wire.Release(c.ID(), context)
		wire.Unlock()
	}
}

// welcome reports whether a channel that a peer has opened first can still find its other end.
// It is on a wire, whose lock is held, or else in rings.
func (e *Endpoint) welcome(wire *relay.Wire, key provider.Key) bool {
	if key.Use == provider.Accesses {
		return e.admit(wire, key)
	}
	welcome := e.Contexts.Welcomes(key.Context)
	if welcome && key.Use == provider.Letters {
		e.OnKnock(key)
	}
	return welcome
}

func (e *Endpoint) closeLinks(c Caller, chosen func(linkID) bool) {
	var links []*Link
	e.mu.Lock()
	for id, link := range e.links {
		if chosen(id) {
			links = append(links, link)
		}
	}
	e.mu.Unlock()
	for _, link := range links {
		if link.Lock(c) {
			link.Close(c)
		}
	}
}

// ForgetRegion tells the peers that know a region that it is freed.
func (e *Endpoint) ForgetRegion(region uint64) {
	for _, keeper := range e.keepers {
		keeper.Forget(region)
	}
}

// Close closes all that is left, and stops the endpoint's goroutines.
func (e *Endpoint) Close(c Caller) {
	e.closing.Store(true)
	e.bell.Nudge()
	e.helper.Wait()
	e.closeLinks(c, func(linkID) bool { return true })
	e.CloseNetworks(c, e.hub.Networks()...)
	e.Node.Close()
	for _, p := range e.providers {
		p.Close()
	}
	e.hub.Alarm.Close()
	_ = unix.Close(e.Host.BellFD)
}
