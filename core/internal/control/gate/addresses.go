package gate

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"pmr/core/internal/fault"
)

// Local is one of this host's addresses.
type Local struct {
	Interface string
	Prefix    netip.Prefix // the address, with the length of its subnet
	Loopback  bool
}

// Locals lists the addresses of the interfaces that are up, those with a carrier first.
func Locals() ([]Local, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's network interfaces: %w", err)
	}
	slices.SortStableFunc(interfaces, func(a, b net.Interface) int {
		return cmp.Compare(b.Flags&net.FlagRunning, a.Flags&net.FlagRunning)
	})
	var locals []Local
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, fmt.Errorf("cannot list the addresses of %s: %w", device.Name, err)
		}
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			// A link-local IPv6 address means nothing without the other host's name for the link.
			if err == nil && (prefix.Addr().Is4() || !prefix.Addr().IsLinkLocalUnicast()) {
				locals = append(locals, Local{device.Name, prefix, device.Flags&net.FlagLoopback != 0})
			}
		}
	}
	return locals, nil
}

// Ranked is Choose among this host's addresses.
func Ranked(setting string, remote bool) ([]Local, error) {
	locals, err := Locals()
	if err != nil {
		return nil, err
	}
	return Choose(locals, setting, remote)
}

// Choose returns the addresses to listen on, the best first. The setting is PMR_TCP_INTERFACE;
// without it, remote says whether any rank is on another host.
func Choose(locals []Local, setting string, remote bool) ([]Local, error) {
	var chosen []Local
	for item := range strings.SplitSeq(setting, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		matching := filter(locals, func(l Local) bool { return l.matches(item) })
		if len(matching) == 0 {
			return nil, fault.New(fault.Setting, "PMR_TCP_INTERFACE names %q, which matches no address of this host; "+
				"give interfaces or subnets, separated by commas, out of: %s", item, describe(locals))
		}
		chosen = append(chosen, matching...)
	}
	if len(chosen) == 0 && remote {
		chosen = filter(locals, func(l Local) bool { return !l.Loopback && !l.Prefix.Addr().IsLinkLocalUnicast() })
	}
	if len(chosen) == 0 {
		chosen = filter(locals, func(l Local) bool { return l.Prefix.Addr().IsLoopback() })
	}
	if len(chosen) == 0 {
		return nil, fault.New(fault.System, "there is no address to listen on for TCP; "+
			"bring the interface lo up, or set PMR_TCP_INTERFACE to one of: %s", describe(locals))
	}
	return spread(chosen), nil
}

func (l Local) matches(item string) bool {
	if subnet, err := netip.ParsePrefix(item); err == nil {
		return subnet.Contains(l.Prefix.Addr())
	}
	if address, err := netip.ParseAddr(item); err == nil {
		return address == l.Prefix.Addr()
	}
	return item == l.Interface
}

// spread drops repeats, and puts an interface's further addresses of one family last, so that the
// limit on addresses cuts those first.
func spread(locals []Local) []Local {
	var first, further []Local
	for _, l := range locals {
		same := func(other Local) bool { return other.Prefix.Addr() == l.Prefix.Addr() }
		alike := func(other Local) bool {
			return other.Interface == l.Interface && other.Prefix.Addr().Is4() == l.Prefix.Addr().Is4()
		}
		switch {
		case slices.ContainsFunc(first, same) || slices.ContainsFunc(further, same):
		case slices.ContainsFunc(first, alike):
			further = append(further, l)
		default:
			first = append(first, l)
		}
	}
	return append(first, further...)
}

func filter(locals []Local, wanted func(Local) bool) []Local {
	return slices.DeleteFunc(slices.Clone(locals), func(l Local) bool { return !wanted(l) })
}

func describe(locals []Local) string {
	var parts []string
	for _, l := range locals {
		parts = append(parts, l.Interface+" "+l.Prefix.String())
	}
	return cmp.Or(strings.Join(parts, ", "), "none, since no interface is up")
}
