package direct

// Entries are the addresses of C functions that take the arguments of WindowCall, ExchangeCall,
// CollectiveCall and QueryCall, each as 64 bits.
type Entries struct{ Window, Exchange, Collective, Query uintptr }
