package verbs

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"pmr/core/internal/provider"
	"pmr/core/internal/topology"
)

// offer tells a peer what this process's ports can reach. Their addresses go in the handshake.
type offer struct {
	End     topology.End
	Fabrics [][]fabric // for each port, one for each of its GIDs
}

// route is a pair of ports that can talk.
type route struct {
	port, gid int // positions in this end's offer
	warning   string
}

var errBadOffer = errors.New("the peer's verbs offer is malformed; do all ranks run the same pmr?")

// newOffer offers as many leading ports as fit.
func newOffer(ports []port, site topology.Site) (offer, []byte) {
	var made offer
	var names []string
	for _, p := range ports {
		var fabrics []fabric
		for _, g := range p.gids {
			fabrics = append(fabrics, g.fabric)
		}
		names, made.Fabrics = append(names, p.name()), append(made.Fabrics, fabrics)
	}
	made.End = site.End(names)
	text, _ := json.Marshal(made) // nothing in it can fail
	if len(text) > provider.MaxOffer && len(ports) > 1 {
		return newOffer(ports[:len(ports)-1], site)
	}
	return made, text
}

func parseOffer(text []byte) (offer, error) {
	var o offer
	if len(text) > provider.MaxOffer || json.Unmarshal(text, &o) != nil || o.End.Ports != len(o.Fabrics) {
		return offer{}, errBadOffer
	}
	return o, nil
}

// routeTo picks the ports of a wire, the same at both ends. It takes the best kind of address
// that the topology has nothing against, and within a kind prefers ports in one subnet.
func (o offer) routeTo(theirs offer) (route, error) {
	var best *route
	for k := range kinds {
		for _, routed := range []bool{false, true} {
			gid := func(myPort, theirPort int) int {
				return slices.IndexFunc(o.Fabrics[myPort], func(mine fabric) bool {
					return mine.kind == kind(k) &&
						slices.ContainsFunc(theirs.Fabrics[theirPort], func(f fabric) bool { return mine.reaches(f, routed) })
				})
			}
			myPort, theirPort, ok, warning := topology.Choose(o.End, theirs.End, func(a, b int) bool { return gid(a, b) >= 0 })
			if ok && (best == nil || warning == "") {
				best = &route{myPort, gid(myPort, theirPort), warning}
			}
			if best != nil && best.warning == "" {
				return *best, nil
			}
		}
	}
	if best == nil {
		return route{}, fmt.Errorf("the RDMA ports share no fabric: this rank has %s, and the peer has %s; "+
			"check PMR_VERBS_DEVICE and PMR_VERBS_GID", list(slices.Concat(o.Fabrics...)), list(slices.Concat(theirs.Fabrics...)))
	}
	return *best, nil
}
