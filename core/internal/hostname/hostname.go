// Package hostname says which spellings mean one host. It looks nothing up.
package hostname

import (
	"net/netip"
	"strings"
)

// Key is equal for two spellings of one name or address.
func Key(name string) string {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

// Short is a key without its domain. An address has none.
func Short(key string) string {
	if _, err := netip.ParseAddr(key); err == nil {
		return key
	}
	short, _, _ := strings.Cut(key, ".")
	return short
}

// Same matches a short key with a long one, but not two in different domains.
func Same(key, other string) bool { return key == other || Short(key) == other || key == Short(other) }
