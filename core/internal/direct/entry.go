package direct

// Entries are the addresses of WindowCall, ExchangeCall and so on. Each takes four words and returns one.
type Entries struct{ Window, Exchange, Collective, Query, Halo, Persistent, Message, Access uintptr }

// Outcome is a direct call's answer. The values, like those of Op, are in the C front too.
type Outcome int

// The outcomes. A direct call never fails: it leaves errors to the ordinary entry.
const (
	Done     Outcome = iota
	Declined         // make the same call through the ordinary entry
	Started          // an exchange or a collective has begun; wait for it through the ordinary entry
	NotYet           // a test found nothing
)

// Op selects a call on a window or an exchange.
type Op int

// The calls.
const (
	Init Op = iota
	Post
	PostBytes
	Test
	Wait
	Run
)
