package core

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"pmr/core/internal/boot"
	"pmr/core/internal/control"
	"pmr/core/internal/control/gate"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
	"pmr/core/internal/provider/null"
	"pmr/core/internal/provider/ofi"
	"pmr/core/internal/provider/self"
	"pmr/core/internal/provider/shm"
	"pmr/core/internal/provider/tcp"
	"pmr/core/internal/provider/verbs"
	"pmr/core/internal/relay"
	"pmr/core/internal/settings"
	"pmr/core/internal/topology"
	"pmr/core/internal/traffic"
	"pmr/core/internal/transfer"
)

// session lasts from the first communicator to Finalize.
type session struct {
	settings.Settings
	standing   boot.Standing
	endpoint   *transfer.Endpoint
	topology   *topology.Map
	mail       sessionMail
	blocks     blockInbox
	heaps      openHeaps
	retired    retiredMemory
	nearMisses string   // a warning of names that resemble settings, or ""
	joining    int      // communicators being made; guarded by the process's mu
	warned     sync.Map // the texts that were shown
	mourners   []func(c *Comm, rank int, died bool)
	families   atomic.Pointer[[]*family] // replaced under mu, never changed

	mu         sync.Mutex
	comms      map[uint64]*Comm
	notices    map[uint64][]*notice   // for communicators that are still being made here
	dispatches map[uint64][]*dispatch // likewise
	watchers   map[*control.Peer]bool // whose ward this rank is

	networksMu sync.Mutex
	networks   map[string]openedNetwork
	location   control.Location // once other hosts can reach the control plane

	loadedLibrary atomic.Bool
}

// openedNetwork is the one attempt that a session makes at a network.
type openedNetwork struct {
	*relay.Network
	err error
}

func openSession(environ []string) (*session, error) {
	s := &session{comms: map[uint64]*Comm{}, notices: map[uint64][]*notice{}, networks: map[string]openedNetwork{}}
	s.dispatches = map[uint64][]*dispatch{}
	var err error
	if s.Settings, err = settings.Load(environ); err != nil {
		return nil, err
	}
	if s.HasTools {
		traffic.Want()
	}
	s.nearMisses = settings.NearMisses(environ)
	if s.topology, err = topology.Load(s.Topology); err != nil {
		return nil, err
	}
	node, err := control.Listen()
	if err != nil {
		return nil, err
	}
	s.endpoint, err = transfer.Open(node, provider.Host{Settings: s.Settings, Warn: s.warn}, func(host provider.Host) []provider.Provider {
		return []provider.Provider{null.New(host), self.New(host), shm.New(host, s.CMA)}
	})
	if err != nil {
		return nil, err
	}
	s.serveDeaths()
	s.serveCollectives()
	s.serveAgreements()
	s.serveMail()
	s.serveBlocks()
	s.serveHeaps()
	s.endpoint.Start()
	return s, nil
}

func (s *session) warn(text string) {
	if _, shown := s.warned.LoadOrStore(text, true); !shown {
		showWarning(text)
	}
}

func showWarning(text string) { fmt.Fprintln(os.Stderr, "pmr: warning:", text) }

// network opens a network when it is first wanted. remote says that some rank is on another host.
func (s *session) network(caller Caller, name string, site topology.Site, remote bool) (*relay.Network, error) {
	s.networksMu.Lock()
	defer s.networksMu.Unlock()
	opened, tried := s.networks[name]
	if !tried {
		host := s.endpoint.Host
		host.Site = site
		var network provider.Network
		switch name {
		case "verbs":
			network, opened.err = verbs.New(host)
		case "ofi":
			network, opened.err = ofi.New(host)
			s.loadedLibrary.Store(opened.err == nil)
		default:
			network, opened.err = tcp.New(host, remote)
		}
		if opened.err == nil {
			opened.Network = s.endpoint.AddNetwork(caller, network)
		}
		s.networks[name] = opened
	}
	if opened.err == nil && remote {
		if local, ok := opened.Network.Network.(provider.Widener); ok {
			return opened.Network, local.Widen()
		}
	}
	return opened.Network, opened.err
}

// expose opens the control plane to other hosts.
func (s *session) expose() (control.Location, error) {
	s.networksMu.Lock()
	defer s.networksMu.Unlock()
	if s.location != nil {
		return s.location, nil
	}
	location, err := s.endpoint.Node.Expose(control.Exposure{
		Interfaces: s.TCPInterface, Remote: true, Timeout: s.ConnectTimeout, Silence: gate.Silence(s.SilenceTimeout),
	})
	switch {
	case err != nil:
		return nil, err
	case !location.IsLoopback():
		s.location = location
		return location, nil
	case s.TCPInterface != "":
		return nil, fault.New(fault.Setting, "PMR_TCP_INTERFACE=%q allows only loopback, which cannot reach another host; "+
			"unset it, or name a network that joins the hosts", s.TCPInterface)
	}
	return nil, errors.New("this host has only loopback and link-local addresses, and loopback cannot reach another host; " +
		"bring an interface up, or name one in PMR_TCP_INTERFACE")
}
