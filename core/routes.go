package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pmr/core/internal/control"
	"pmr/core/internal/fault"
	"pmr/core/internal/provider/mpi"
	"pmr/core/internal/relay"
	"pmr/core/internal/topology"
)

// maxReason keeps the explanations of a failed choice within a rank's blob and an error message.
const maxReason = 240

// route is the way to a peer that shares no memory with this rank.
type route struct {
	relay.Route
	location control.Location // of its control plane, if the ranks are on several hosts
}

// router finds the provider for each peer, as a communicator is made. There is one round for each
// network in order of preference, in which the ranks that still lack a way to some peer open it
// and swap offers. So a network that nobody needs is never loaded.
type router struct {
	*Comm
	caller    Caller
	cards     []card
	site      topology.Site
	remote    bool  // the ranks are on several hosts
	unreached []int // ranks, ascending
	rounds    []round
}

// bid is a rank's part in a round. The zero value says that it has reached all its peers.
type bid struct {
	Wanted   bool             `json:",omitempty"`
	Offer    []byte           `json:",omitempty"`
	Location control.Location `json:",omitempty"`
	Refusal  string           `json:",omitempty"` // why it has no offer
	Fatal    bool             `json:",omitempty"` // the refusal is a wrong setting
}

type round struct {
	name    string
	network *relay.Network // nil if this rank could not open it
	bids    []bid
}

// findRoutes fails on every rank if any two have no provider in common.
func (c *Comm) findRoutes(caller Caller, cards []card, host Host) error {
	r := router{Comm: c, caller: caller, cards: cards}
	if c.rank == 0 && c.session.nearMisses != "" {
		c.session.warn(c.session.nearMisses)
	}
	lane, allShare := 0, true
	for rank, card := range cards {
		near := card.Address.Host == cards[c.rank].Address.Host
		if near && rank < c.rank {
			lane++
		}
		if rank != c.rank && (!near || !r.bothAllow(rank, "shm")) {
			r.unreached = append(r.unreached, rank)
		}
		r.remote = r.remote || !near
		allShare = allShare && slices.Contains(card.Providers, "shm")
		c.sharesMemory = c.sharesMemory || slices.Contains(card.Providers, "shm")
	}
	if len(cards) == 1 || allShare && !r.remote {
		return nil
	}
	c.routes = make([]route, len(cards))
	if r.site = c.session.topology.Site(cards[c.rank].HostName, lane); lane == 0 && c.session.topology != nil {
		r.checkSite()
	}
	for _, name := range []string{"verbs", "ofi", "tcp"} {
		if !slices.ContainsFunc(cards, func(other card) bool { return slices.Contains(other.Providers, name) }) {
			continue
		}
		if wanted, err := r.play(name, r.ownBid); !wanted || err != nil {
			return err
		}
	}
	return r.conclude(host)
}

// checkSite warns if the topology file does not fit this host.
func (r *router) checkSite() {
	s := r.session
	if !s.topology.Lists(r.site.Host) {
		s.warn(fmt.Sprintf("the topology file %s does not list this host, %s", s.Topology, r.site.Host))
	} else if doubt := r.site.Doubt(topology.PresentPorts()); doubt != "" {
		s.warn(doubt)
	}
}

func (r *router) bothAllow(rank int, name string) bool {
	return slices.Contains(r.session.Providers, name) && slices.Contains(r.cards[rank].Providers, name)
}

// ownBid opens one of pmr's own networks, if this rank needs it.
func (r *router) ownBid(name string) (*relay.Network, bid) {
	s := r.session
	if !slices.ContainsFunc(r.unreached, func(rank int) bool { return r.bothAllow(rank, name) }) {
		return nil, bid{Wanted: len(r.unreached) > 0}
	}
	var location control.Location
	network, err := s.network(r.caller, name, r.site, r.remote)
	if err == nil && r.remote {
		location, err = s.expose()
	}
	if err != nil {
		refusal := strings.ReplaceAll(err.Error(), "this host", r.site.Host) // other hosts show it too
		return nil, bid{Wanted: true, Refusal: shorten(refusal), Fatal: fault.Of(err) == fault.Setting}
	}
	return network, bid{Wanted: true, Offer: network.Offer(), Location: location}
}

func shorten(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxReason)], "") }

// play runs a round, and reports whether any rank still needed it.
func (r *router) play(name string, makeBid func(name string) (*relay.Network, bid)) (wanted bool, err error) {
	network, mine := makeBid(name)
	bids, err := gather(r.Comm, r.caller, mine)
	if err != nil {
		return false, err
	}
	if mine.Fatal {
		return false, r.fail(fault.Setting, "cannot use %s on %s: %s", name, r.site.Host, mine.Refusal)
	}
	for rank, other := range bids {
		if wanted = wanted || other.Wanted; other.Fatal {
			return false, r.fail(fault.Setting, "rank %d cannot use %s on %s: %s", rank, name, r.cards[rank].HostName, other.Refusal)
		}
	}
	current := round{name, network, bids}
	r.rounds = append(r.rounds, current)
	r.unreached = slices.DeleteFunc(r.unreached, func(rank int) bool {
		if r.obstacle(&current, rank) != "" {
			return false
		}
		r.routes[rank] = route{relay.Route{Network: network, Offer: bids[rank].Offer}, bids[rank].Location}
		return true
	})
	return wanted, nil
}

// obstacle says why a round's network does not reach a rank, or nothing if it does.
func (r *router) obstacle(in *round, rank int) string {
	mine, theirs := &in.bids[r.rank], &in.bids[rank]
	switch {
	case !r.bothAllow(rank, in.name):
		return "the settings of one of them rule it out"
	case mine.Refusal != "":
		return mine.Refusal
	case theirs.Refusal != "":
		return fmt.Sprintf("on rank %d, %s", rank, theirs.Refusal)
	}
	if err := in.network.Reaches(theirs.Offer); err != nil {
		return shorten(err.Error())
	}
	return ""
}

// conclude leaves the pairs that remain to MPI, or fails for them.
func (r *router) conclude(host Host) error {
	lend := host != nil && !slices.ContainsFunc(r.cards, func(other card) bool { return !slices.Contains(other.Providers, "mpi") })
	complaint, err := r.swapComplaints(host)
	if err == nil && complaint != "" && lend {
		if err = r.borrow(host); err == nil {
			complaint, err = r.swapComplaints(host)
		}
	}
	if err != nil || complaint == "" {
		return err
	}
	if r.session.ChosenBy != "" {
		return r.fail(fault.Setting, "%s", complaint)
	}
	return r.fail(fault.Launch, "%s", complaint)
}

// borrow plays the round of the mpi provider, which all ranks open or none.
func (r *router) borrow(host Host) error {
	network, err := mpi.New(r.session.endpoint.Host, host, r.context)
	_, playErr := r.play("mpi", func(string) (*relay.Network, bid) {
		if err != nil {
			return nil, bid{Refusal: shorten(err.Error())}
		}
		r.borrowed = r.session.endpoint.AddNetwork(r.caller, network)
		return r.borrowed, bid{Offer: network.Offer()}
	})
	if err != nil || playErr != nil {
		return playErr
	}
	for rank, other := range r.rounds[len(r.rounds)-1].bids {
		if r.routes[rank].Network != r.borrowed && rank != r.rank && other.Offer != nil {
			_ = network.Reaches(other.Offer) // it must hear of all ranks, to know when they have left
		}
	}
	return nil
}

// swapComplaints returns this rank's complaint, or else any other's, or nothing.
func (r *router) swapComplaints(host Host) (string, error) {
	mine := ""
	if len(r.unreached) > 0 {
		mine = r.complain(r.unreached[0], host)
	}
	all, err := gather(r.Comm, r.caller, mine)
	return cmp.Or(mine, cmp.Or(all...)), err
}

func (r *router) complain(rank int, host Host) string {
	mine, theirs := &r.cards[r.rank], &r.cards[rank]
	var reasons []string
	if r.bothAllow(rank, "shm") {
		reasons = append(reasons, "shm: they are on different hosts, or in different network namespaces")
	}
	for i := range r.rounds {
		if in := &r.rounds[i]; r.bothAllow(rank, in.name) {
			reasons = append(reasons, in.name+": "+r.obstacle(in, rank))
		}
	}
	if r.bothAllow(rank, "mpi") && host == nil {
		reasons = append(reasons, "mpi: it needs a communicator from pmr_comm_from_mpi (in Python, pmr.from_mpi4py)")
	}
	text := fmt.Sprintf("no provider joins rank %d on %s and rank %d on %s", r.rank, mine.HostName, rank, theirs.HostName)
	if chosenBy := r.session.ChosenBy; chosenBy != "" {
		text += " under " + chosenBy
	}
	if len(reasons) == 0 {
		reasons = append(reasons, fmt.Sprintf("one allows %s and the other %s; give all ranks the same PMR_PROVIDER and PMR_CLUSTER",
			strings.Join(mine.Providers, ", "), strings.Join(theirs.Providers, ", ")))
	}
	return text + ". " + strings.Join(reasons, ". ")
}
