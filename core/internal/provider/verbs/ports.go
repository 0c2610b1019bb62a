package verbs

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"pmr/core/internal/fault"
	"pmr/core/internal/settings"
)

// port is what was found out about one port of a device.
type port struct {
	device   string
	number   int    // 0 if the device itself is the problem
	problem  string // why it cannot be used, or ""
	lid      uint16
	needsGRH bool // InfiniBand packets need a global route header even inside the subnet
	mtu      int
	maxRead  uint32
	gids     []gid

	partitions partitions
}

// gid is one of a port's addresses.
type gid struct {
	index   int
	address netip.Addr // in its 16-byte form
	fabric  fabric
}

type gidType int

const (
	infiniBandGID gidType = iota
	roceV1GID
	roceV2GID
)

// newGID classifies an entry of a GID table. The subnets are those of the host's interfaces.
func newGID(index int, raw [16]byte, of gidType, subnets []netip.Prefix) gid {
	address := netip.AddrFrom16(raw)
	g := gid{index: index, address: address}
	switch ip := address.Unmap(); {
	case of == infiniBandGID:
		g.fabric = fabric{infiniBand, netip.PrefixFrom(address, 64).Masked()}
	case of == roceV1GID && ip.Is4():
		g.fabric.kind = roceV1IPv4
	case of == roceV1GID:
		g.fabric.kind = roceV1IPv6
	case ip.Is6() && ip.IsLinkLocalUnicast():
		g.fabric.kind = roceLinkLocal
	default:
		g.fabric = fabric{roceIPv6, netip.PrefixFrom(ip, ip.BitLen())}
		if ip.Is4() {
			g.fabric.kind = roceIPv4
		}
		if at := slices.IndexFunc(subnets, func(p netip.Prefix) bool { return p.Addr() == ip }); at >= 0 {
			g.fabric.subnet = subnets[at].Masked()
		}
	}
	return g
}

func (p port) name() string {
	if p.number == 0 {
		return p.device
	}
	return fmt.Sprintf("%s:%d", p.device, p.number)
}

func (p port) String() string {
	if p.problem != "" {
		return fmt.Sprintf("%s (%s)", p.name(), p.problem)
	}
	facts := []string{fmt.Sprintf("MTU %d", p.mtu)}
	for _, g := range p.gids {
		facts = append(facts, fmt.Sprintf("GID %d: %s %s", g.index, kinds[g.fabric.kind].name, g.address.Unmap()))
	}
	return fmt.Sprintf("%s (%s)", p.name(), strings.Join(facts, ", "))
}

func list[T fmt.Stringer](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.String()
	}
	return strings.Join(words, ", ")
}

// selectPorts returns the usable ports that the settings allow, each with its MTU and the first
// allowed GID of each kind, the best first.
func selectPorts(found []port, s settings.Settings) ([]port, error) {
	var selected []port
	for _, p := range found {
		if p.problem != "" || !isNamed(p, s.VerbsDevice) || s.VerbsPort != 0 && s.VerbsPort != p.number || s.VerbsMTU > p.mtu {
			continue
		}
		if s.VerbsMTU != 0 {
			p.mtu = s.VerbsMTU
		}
		p.gids = slices.DeleteFunc(slices.Clone(p.gids), func(g gid) bool { return s.VerbsGID >= 0 && s.VerbsGID != g.index })
		slices.SortStableFunc(p.gids, func(a, b gid) int { return int(a.fabric.kind - b.fabric.kind) })
		p.gids = slices.CompactFunc(p.gids, func(a, b gid) bool { return a.fabric.kind == b.fabric.kind })
		if len(p.gids) > 0 {
			selected = append(selected, p)
		}
	}
	if len(selected) == 0 {
		return nil, noPort(found, s)
	}
	return selected, nil
}

func isNamed(p port, names string) bool {
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.Replace(strings.TrimSpace(name), "/", ":", 1); name == p.device || name == p.name() {
			return true
		}
	}
	return names == ""
}

// givenSettings lists the verbs settings that the user has made.
func givenSettings(s settings.Settings) string {
	var given []string
	note := func(isSet bool, name string, value any) {
		if isSet {
			given = append(given, fmt.Sprintf("PMR_VERBS_%s=%#v", name, value))
		}
	}
	note(s.VerbsDevice != "", "DEVICE", s.VerbsDevice)
	note(s.VerbsPort != 0, "PORT", s.VerbsPort)
	note(s.VerbsGID >= 0, "GID", s.VerbsGID)
	note(s.VerbsMTU != 0, "MTU", s.VerbsMTU)
	return strings.Join(given, " and ")
}

// unavailable makes the lack of rdma-core a wrong setting if one asks for it, so that the job does
// not go on over tcp.
func unavailable(s settings.Settings, cause error) error {
	if given := givenSettings(s); given != "" {
		return fault.New(fault.Setting, "%v; or unset %s", cause, given)
	}
	return cause
}

func noPort(found []port, s settings.Settings) error {
	has := "no RDMA device"
	if len(found) > 0 {
		has = list(found)
	}
	switch given := givenSettings(s); {
	case given != "":
		return fault.New(fault.Setting, "no usable RDMA port matches %s; change or unset that: this host has %s", given, has)
	case len(found) > 0:
		return fmt.Errorf("no RDMA port is usable; bring one up: this host has %s", has)
	}
	return fmt.Errorf("this host has %s; if it should, load its driver and install ibverbs-providers", has)
}
