package traffic

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Way is a rank of the world, and a provider that reaches it.
type Way struct {
	Peer     int
	Provider string
}

// Totals is what has gone one way so far.
type Totals struct {
	Messages, Bytes uint64
	Fetched         uint64 // bytes that gets have brought from the peer
	// How often the peer's full pool has paused this rank's sends, and this rank's has paused the peer's.
	Suffered, Imposed uint64
}

// Plus returns the sum of two.
func (t Totals) Plus(o Totals) Totals {
	return Totals{t.Messages + o.Messages, t.Bytes + o.Bytes, t.Fetched + o.Fetched, t.Suffered + o.Suffered, t.Imposed + o.Imposed}
}

// Minus returns what was added since earlier totals.
func (t Totals) Minus(o Totals) Totals {
	return Totals{t.Messages - o.Messages, t.Bytes - o.Bytes, t.Fetched - o.Fetched, t.Suffered - o.Suffered, t.Imposed - o.Imposed}
}

// Account keeps the totals of one way. Any goroutine may use it.
type Account struct {
	messages, bytes, fetched atomic.Uint64
	suffered, imposed        atomic.Uint64

	// The ledger's lock covers these.
	counts map[*Count]bool
	line   Line
}

var ledger = struct {
	sync.Mutex
	accounts map[Way]*Account
	sheets   map[Sheet][]uint64 // keeps their memory alive
	lines    uintptr            // that accounts have
}{accounts: map[Way]*Account{}, sheets: map[Sheet][]uint64{}}

// Account returns the way's.
func (w Way) Account() *Account {
	ledger.Lock()
	defer ledger.Unlock()
	if ledger.accounts[w] == nil {
		ledger.accounts[w] = &Account{counts: map[*Count]bool{}}
	}
	return ledger.accounts[w]
}

// Include has a count added to the totals, until Settle.
func (a *Account) Include(c *Count) {
	ledger.Lock()
	defer ledger.Unlock()
	a.counts[c] = true
}

// Settle keeps what a count has come to, whose memory may then be freed.
func (a *Account) Settle(c *Count) {
	ledger.Lock()
	defer ledger.Unlock()
	delete(a.counts, c)
	messages, bytes := c.read()
	a.messages.Add(messages)
	a.bytes.Add(bytes)
}

// Line returns the account's line in the sheets, or the zero value once those are full.
func (a *Account) Line() Line {
	ledger.Lock()
	defer ledger.Unlock()
	if a.line == 0 && ledger.lines+1 < sheetLines {
		ledger.lines++
		a.line = Line(ledger.lines * unsafe.Sizeof(sheetLine{}))
	}
	return a.line
}

// AddAccess counts a one-sided access of the ordinary entry.
func (a *Account) AddAccess(bytes uintptr, gets bool) {
	if a.messages.Add(1); gets {
		a.fetched.Add(uint64(bytes))
	} else {
		a.bytes.Add(uint64(bytes))
	}
}

// AddPause counts one that this rank has imposed, or else suffered.
func (a *Account) AddPause(imposed bool) {
	if imposed {
		a.imposed.Add(1)
	} else {
		a.suffered.Add(1)
	}
}

func (a *Account) totals() Totals {
	t := Totals{a.messages.Load(), a.bytes.Load(), a.fetched.Load(), a.suffered.Load(), a.imposed.Load()}
	addSent := func(c *Count) {
		messages, bytes := c.read()
		t.Messages, t.Bytes = t.Messages+messages, t.Bytes+bytes
	}
	for c := range a.counts {
		addSent(c)
	}
	if a.line != 0 {
		for sheet := range ledger.sheets {
			addSent(sheet.Puts(a.line))
			gets, bytes := sheet.Gets(a.line).read()
			t.Messages, t.Fetched = t.Messages+gets, t.Fetched+bytes
		}
	}
	return t
}

// Entry is a way with its totals.
type Entry struct {
	Way
	Totals
}

// Read returns the ways that were used, by peer and provider. It implies Want.
func Read() (entries []Entry) {
	Want()
	ledger.Lock()
	defer ledger.Unlock()
	for way, account := range ledger.accounts {
		if totals := account.totals(); totals != (Totals{}) {
			entries = append(entries, Entry{way, totals})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Provider, b.Provider)) })
	return entries
}
