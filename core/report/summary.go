package report

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Summary is a profile added up over its ranks. Times are in seconds, and shares from 0 to 1.
type Summary struct {
	Elapsed float64 `json:"elapsed"` // of the longest rank
	Share   float64 `json:"share"`   // of all ranks' time, that which they spent communicating

	// SlowRanks are those that the others wait for, the slowest first; none in a balanced job.
	SlowRanks []int `json:"slow_ranks"`
	// WaitingSite is where the others lose most time to them.
	WaitingSite *Site `json:"waiting_site"`

	Ranks     []RankSummary     `json:"ranks"`
	Sites     []SiteSummary     `json:"sites"`     // by falling time
	Windows   []WindowSummary   `json:"windows"`   // by falling time
	Providers []ProviderSummary `json:"providers"` // by falling bytes
	Traffic   []Pair            `json:"traffic"`   // by falling bytes

	imbalance imbalance
}

// RankSummary is how one rank spent its time.
type RankSummary struct {
	Rank           int     `json:"rank"`
	Host           string  `json:"host"`
	State          State   `json:"state"`
	Elapsed        float64 `json:"elapsed"`
	Computing      float64 `json:"computing"` // outside pmr
	Communicating  float64 `json:"communicating"`
	Share          float64 `json:"share"`
	Sent           uint64  `json:"sent_bytes"`
	PausesSuffered uint64  `json:"pauses_suffered"`
	PausesImposed  uint64  `json:"pauses_imposed"`
}

// SiteSummary is the calls of all ranks at one site. Total and Spread include unfinished calls.
type SiteSummary struct {
	Site
	Count  uint64  `json:"count"`
	Total  float64 `json:"total"`
	Share  float64 `json:"share"` // of all ranks' time
	Min    float64 `json:"min"`
	Mean   float64 `json:"mean"`
	Max    float64 `json:"max"`
	Bytes  uint64  `json:"bytes"`
	Spread Spread  `json:"spread"`

	byRank []rankTime // in the ranks' order
}

type rankTime struct {
	rank    int
	seconds float64
}

// Spread compares the total times of the ranks that called at a site.
type Spread struct {
	Ranks     int     `json:"ranks"`
	Least     float64 `json:"least"`
	LeastRank int     `json:"least_rank"`
	Mean      float64 `json:"mean"`
	Most      float64 `json:"most"`
	MostRank  int     `json:"most_rank"`
}

// WindowSummary is the windows of one kind that all ranks made at one site.
type WindowSummary struct {
	Site
	Kind      string  `json:"kind"`
	Ranks     int     `json:"ranks"`
	Transfers uint64  `json:"transfers"`
	Bytes     uint64  `json:"bytes"`
	Init      float64 `json:"init"`
	Post      float64 `json:"post"`
	Wait      float64 `json:"wait"`
	Copy      float64 `json:"copy"`
}

// ProviderSummary is all that went by one provider.
type ProviderSummary struct {
	Provider string `json:"provider"`
	Pairs    int    `json:"pairs"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

// Pair is what one rank sent to another by one provider.
type Pair struct {
	From int `json:"from"`
	Traffic
}

// Summarize adds up a profile that has passed Check. No list in the result is nil.
func (p *Profile) Summarize() *Summary {
	s := &Summary{Sites: p.sumSites(), Windows: p.sumWindows()}
	s.Providers, s.Traffic = p.sumTraffic()
	var elapsed, communicating float64
	for i := range p.Ranks {
		rank := p.Ranks[i].summarize()
		s.Ranks, s.Elapsed = append(s.Ranks, rank), max(s.Elapsed, rank.Elapsed)
		elapsed, communicating = elapsed+rank.Elapsed, communicating+rank.Communicating
	}
	s.Share = share(communicating, elapsed)
	for i := range s.Sites {
		s.Sites[i].Share = share(s.Sites[i].Total, elapsed)
	}
	s.imbalance = p.findImbalance(s.Sites)
	s.SlowRanks, s.WaitingSite = append([]int{}, s.imbalance.slow...), s.imbalance.site
	return s
}

func (r *Rank) summarize() RankSummary {
	elapsed, communicating := r.Elapsed.Seconds(), min(r.Communicating, r.Elapsed).Seconds()
	s := RankSummary{
		Rank: r.Rank, Host: r.Host, State: r.State,
		Elapsed: elapsed, Computing: elapsed - communicating, Communicating: communicating, Share: share(communicating, elapsed),
		PausesSuffered: r.PausesSuffered, PausesImposed: r.PausesImposed,
	}
	for _, sent := range r.Sent {
		add(&s.Sent, sent.Bytes)
	}
	return s
}

func (p *Profile) sumSites() []SiteSummary {
	var sites groups[Site, SiteSummary]
	spend := func(rank, site int, seconds float64) *SiteSummary {
		where := p.Sites[site].onLine()
		s := sites.get(where)
		if len(s.byRank) == 0 || s.byRank[len(s.byRank)-1].rank != rank {
			s.byRank = append(s.byRank, rankTime{rank: rank})
		}
		s.byRank[len(s.byRank)-1].seconds += seconds
		s.Site, s.Total = where, s.Total+seconds
		return s
	}
	for _, rank := range p.Ranks {
		for _, calls := range rank.Calls {
			s := spend(rank.Rank, calls.Site, calls.Total.Seconds())
			if s.Count == 0 || calls.Min.Seconds() < s.Min {
				s.Min = calls.Min.Seconds()
			}
			add(&s.Count, calls.Count)
			add(&s.Bytes, calls.Bytes)
			s.Mean += calls.Total.Seconds() // divided below
			s.Max = max(s.Max, calls.Max.Seconds())
		}
		for _, call := range rank.Unfinished {
			spend(rank.Rank, call.Site, call.Elapsed.Seconds())
		}
	}
	bySeconds := func(a, b rankTime) int { return cmp.Compare(a.seconds, b.seconds) }
	for i := range sites.list {
		s := &sites.list[i]
		least, most := slices.MinFunc(s.byRank, bySeconds), slices.MaxFunc(s.byRank, bySeconds)
		s.Mean /= float64(max(s.Count, 1))
		s.Spread = Spread{len(s.byRank), least.seconds, least.rank, s.Total / float64(len(s.byRank)), most.seconds, most.rank}
	}
	return falling(sites.list, func(s SiteSummary) float64 { return s.Total })
}

func (p *Profile) sumWindows() []WindowSummary {
	type key struct {
		Site
		kind string
	}
	var windows groups[key, WindowSummary]
	for _, rank := range p.Ranks {
		seen := map[key]bool{}
		for _, window := range rank.Windows {
			k := key{p.Sites[window.Site].onLine(), window.Kind}
			s := windows.get(k)
			if !seen[k] {
				seen[k], s.Site, s.Kind, s.Ranks = true, k.Site, k.kind, s.Ranks+1
			}
			add(&s.Transfers, window.Transfers)
			add(&s.Bytes, window.Bytes)
			s.Init += window.Init.Seconds()
			s.Post += window.Post.Seconds()
			s.Wait += window.Wait.Seconds()
			s.Copy += window.Copy.Seconds()
		}
	}
	return falling(windows.list, func(s WindowSummary) float64 { return s.Init + s.Post + s.Wait })
}

func (p *Profile) sumTraffic() ([]ProviderSummary, []Pair) {
	var providers groups[string, ProviderSummary]
	var pairs []Pair
	for _, rank := range p.Ranks {
		for _, sent := range rank.Sent {
			s := providers.get(sent.Provider)
			s.Provider, s.Pairs = sent.Provider, s.Pairs+1
			add(&s.Messages, sent.Messages)
			add(&s.Bytes, sent.Bytes)
			pairs = append(pairs, Pair{rank.Rank, sent})
		}
	}
	// Traffic can have millions of entries, too many for a stable sort.
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), a.From-b.From, a.To-b.To, cmp.Compare(a.Provider, b.Provider))
	})
	if pairs == nil {
		pairs = []Pair{}
	}
	return falling(providers.list, func(s ProviderSummary) uint64 { return s.Bytes }), pairs
}

// groups is a map that keeps the order in which its keys came.
type groups[K comparable, V any] struct {
	index map[K]int
	list  []V
}

// get returns a pointer that holds until the next get.
func (g *groups[K, V]) get(key K) *V {
	at, found := g.index[key]
	if !found {
		if g.index == nil {
			g.index = map[K]int{}
		}
		at, g.index[key], g.list = len(g.list), len(g.list), append(g.list, *new(V))
	}
	return &g.list[at]
}

// falling returns a copy, with the heaviest first and equal ones in their order.
func falling[T any, W cmp.Ordered](items []T, weight func(T) W) []T {
	items = append([]T{}, items...)
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(weight(b), weight(a)) })
	return items
}

// add stops at the largest number.
func add(sum *uint64, more uint64) {
	var carry uint64
	if *sum, carry = bits.Add64(*sum, more, 0); carry != 0 {
		*sum = math.MaxUint64
	}
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(part/whole, 1)
}
