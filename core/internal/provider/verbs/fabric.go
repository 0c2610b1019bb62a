package verbs

import (
	"fmt"
	"net/netip"
	"strings"
)

// kind is a way to address a port. Two ends need the same one. They are in order of preference.
type kind int

const (
	infiniBand kind = iota
	roceIPv4
	roceIPv6
	roceLinkLocal
	roceV1IPv4
	roceV1IPv6
)

var kinds = []struct{ tag, name string }{
	infiniBand:    {"ib", "InfiniBand"},
	roceIPv4:      {"4", "RoCE v2 IPv4"},
	roceIPv6:      {"6", "RoCE v2 IPv6"},
	roceLinkLocal: {"l", "RoCE v2 link-local"},
	roceV1IPv4:    {"v4", "RoCE v1 IPv4"},
	roceV1IPv6:    {"v6", "RoCE v1 IPv6"},
}

// fabric is the part of an address that tells whom it can reach.
type fabric struct {
	kind   kind
	subnet netip.Prefix // zero for the kinds that have none
}

// reaches reports whether two ports can talk: directly or, if routed is set, through IP routers.
func (f fabric) reaches(other fabric, routed bool) bool {
	return f == other || routed && f.kind == other.kind && f.kind != infiniBand
}

func (f fabric) String() string {
	if !f.subnet.IsValid() {
		return kinds[f.kind].name
	}
	return fmt.Sprintf("%s %s", kinds[f.kind].name, f.subnet)
}

// MarshalText is terse, since an offer has little room.
func (f fabric) MarshalText() ([]byte, error) {
	return f.subnet.AppendText([]byte(kinds[f.kind].tag + " "))
}

func (f *fabric) UnmarshalText(text []byte) error {
	tag, subnet, _ := strings.Cut(string(text), " ")
	for k, known := range kinds {
		if known.tag == tag {
			f.kind = kind(k)
			return f.subnet.UnmarshalText([]byte(subnet))
		}
	}
	return fmt.Errorf("unknown kind of address %q", tag)
}
