package report

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Check finds what contradicts the format. The rest of this package needs a profile that has passed.
//
// It does not hold one figure against another, such as a minimum against a total: a rank that was
// killed may have updated only one of them.
func (p *Profile) Check() error {
	if len(p.Ranks) == 0 {
		return errors.New("it lists no ranks")
	}
	for number, site := range p.Sites {
		if site.Call == "" || site.Line < 0 {
			return fmt.Errorf("site %d has no call, or a negative line", number)
		}
	}
	for number := range p.Ranks {
		rank := &p.Ranks[number]
		if rank.Rank != number {
			return fmt.Errorf("rank %d is listed where rank %d belongs", rank.Rank, number)
		}
		if err := p.checkRank(rank); err != nil {
			return fmt.Errorf("rank %d %w", number, err)
		}
	}
	return nil
}

func (p *Profile) checkRank(rank *Rank) error {
	if rank.State != Finished && rank.State != CutShort && rank.State != Missing {
		return fmt.Errorf("has the unknown state %q", rank.State)
	}
	times := []time.Duration{rank.Elapsed, rank.Communicating}
	var sites, peers []int

	called := map[int]bool{}
	for _, calls := range rank.Calls {
		if called[calls.Site] {
			return fmt.Errorf("lists site %d twice", calls.Site)
		}
		if calls.Count == 0 {
			return fmt.Errorf("lists site %d with no calls", calls.Site)
		}
		called[calls.Site] = true
		sites, times = append(sites, calls.Site), append(times, calls.Total, calls.Min, calls.Max)
	}
	for _, call := range rank.Unfinished {
		sites, times = append(sites, call.Site), append(times, call.Elapsed)
	}
	for _, window := range rank.Windows {
		sites, times = append(sites, window.Site), append(times, window.Init, window.Post, window.Wait, window.Copy)
		if window.Peer != NoPeer {
			peers = append(peers, window.Peer)
		}
	}
	routes := map[Traffic]bool{}
	for _, sent := range rank.Sent {
		route := Traffic{To: sent.To, Provider: sent.Provider}
		if routes[route] {
			return fmt.Errorf("lists its traffic to rank %d by %q twice", sent.To, sent.Provider)
		}
		routes[route], peers = true, append(peers, sent.To)
	}

	if site, found := outside(sites, len(p.Sites)); found {
		return fmt.Errorf("names site %d, but the file lists %d", site, len(p.Sites))
	}
	if peer, found := outside(peers, len(p.Ranks)); found {
		return fmt.Errorf("names rank %d as a peer, but the job has %d", peer, len(p.Ranks))
	}
	if slices.Min(times) < 0 {
		return errors.New("has a negative time")
	}
	return nil
}

func outside(indices []int, length int) (index int, found bool) {
	for _, index := range indices {
		if index < 0 || index >= length {
			return index, true
		}
	}
	return 0, false
}
