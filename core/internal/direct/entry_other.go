//go:build !amd64

package direct

// Addresses stores nothing: this architecture uses the ordinary entry alone.
func Addresses(*Entries) {}
