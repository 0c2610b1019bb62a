package direct

// Addresses stores the direct entries.
//
//go:noescape
func Addresses(entries *Entries)
