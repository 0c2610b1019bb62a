//go:build !amd64

package direct

// Addresses returns none: this architecture uses the ordinary entry alone.
func Addresses() Entries { return Entries{} }
