package direct

import "reflect"

// Addresses returns the direct entries. The C front calls them by Go's register convention.
func Addresses() Entries {
	return Entries{
		Window: code(WindowCall), Exchange: code(ExchangeCall), Collective: code(CollectiveCall), Query: code(QueryCall),
		Halo: code(HaloCall), Persistent: code(PersistentCall), Message: code(MessageCall), Access: code(AccessCall),
	}
}

func code(function any) uintptr { return reflect.ValueOf(function).Pointer() }
