package profile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"pmr/core/records"
	"pmr/core/report"
)

// builder numbers the sites of a job. The ranks' own numbers differ, and a compiler may copy a call to several addresses.
type builder struct {
	profile *report.Profile
	sites   map[report.Site]int
	sent    map[route]report.Traffic
}

type route struct {
	from, to int
	provider string
}

func build(job records.Job, instance int) *report.Profile {
	b := builder{
		profile: &report.Profile{
			Writer: job.Version, Command: job.Command, Started: job.Started, Failure: job.Failure,
			Ranks: make([]report.Rank, len(job.Ranks)),
		},
		sites: map[report.Site]int{}, sent: map[route]report.Traffic{},
	}
	for number, rank := range job.Ranks {
		sum := rankSum{
			builder: &b, Rank: report.Rank{Rank: number, Host: rank.Host, State: report.Missing, Ending: rank.Ending},
			calls: map[int]report.Calls{}, windows: map[windowKey]report.Window{},
		}
		for _, record := range rank.Records {
			if record.Instance == instance {
				sum.add(&record)
			}
		}
		b.profile.Ranks[number] = sum.result()
	}
	for _, way := range slices.SortedFunc(maps.Keys(b.sent), func(a, b route) int {
		return cmp.Or(a.to-b.to, cmp.Compare(a.provider, b.provider))
	}) {
		rank := &b.profile.Ranks[way.from]
		rank.Sent = append(rank.Sent, b.sent[way])
	}
	return b.profile
}

func (b *builder) site(record *records.Record, at origin) int {
	place := record.Sites[at.Site]
	site := report.Site{
		Call: record.CallName(at.Call), File: place.File, Line: place.Line, Function: place.Function,
		Object: place.Object, Address: place.Address,
	}
	number, known := b.sites[site]
	if !known {
		number = len(b.profile.Sites)
		b.sites[site], b.profile.Sites = number, append(b.profile.Sites, site)
	}
	return number
}

func (b *builder) hasRank(rank int32) bool { return rank >= 0 && int(rank) < len(b.profile.Ranks) }

func (b *builder) addSent(way route, messages, bytes uint64) {
	if sum := b.sent[way]; messages > 0 || bytes > 0 {
		b.sent[way] = report.Traffic{To: way.to, Provider: way.provider, Messages: sum.Messages + messages, Bytes: sum.Bytes + bytes}
	}
}

// rankSum adds up a rank's threads, and the programs that it has run one after another.
type rankSum struct {
	*builder
	report.Rank
	calls   map[int]report.Calls
	windows map[windowKey]report.Window
}

type windowKey struct{ site, peer int }

// each passes on the record's entries of one kind.
func each[T any](record *records.Record, kind uint32, take func(T)) {
	for _, entry := range record.Entries {
		var decoded T
		if entry.Kind == kind && entry.Decode(&decoded) {
			take(decoded)
		}
	}
}

func (s *rankSum) add(record *records.Record) {
	untilEnd := func(since uint64) time.Duration { return max(record.Length-record.SinceStart(since), 0) }
	var elapsed, busiest time.Duration
	finished := record.Closed || record.Ranks != 0
	each(record, clockKind, func(clock clockEntry) {
		if elapsed = record.Duration(clock.Elapsed); clock.Since != 0 {
			elapsed += untilEnd(clock.Since)
		}
		s.Joining += record.Duration(clock.Joining)
		s.Leaving += record.Duration(clock.Leaving)
		finished = finished && clock.Joined == 0
	})
	each(record, threadKind, func(thread threadEntry) {
		busy := record.Duration(thread.Communicating)
		if thread.Since != 0 && !record.Closed {
			call := report.Unfinished{Site: s.site(record, thread.Inside), Elapsed: untilEnd(thread.Since)}
			s.Unfinished, busy, finished = append(s.Unfinished, call), busy+call.Elapsed, false
		}
		s.Unlisted += thread.Unlisted
		busiest = max(busiest, busy)
	})
	each(record, callsKind, func(calls callsEntry) { s.addCalls(record, calls) })
	each(record, windowsKind, func(windows windowsEntry) { s.addWindows(record, windows) })
	each(record, trafficKind, s.addTraffic)

	// A call can outlast the clock, if another thread turns profiling off.
	s.Elapsed += max(elapsed, busiest)
	s.Communicating += busiest
	if !finished {
		s.State = report.CutShort
	} else if s.State == report.Missing {
		s.State = report.Finished
	}
}

func (s *rankSum) addCalls(record *records.Record, entry callsEntry) {
	if entry.Count == 0 {
		return
	}
	site := s.site(record, entry.Origin)
	sum, known := s.calls[site]
	least := record.Duration(entry.Least)
	if known {
		least = min(least, sum.Min)
	}
	s.calls[site] = report.Calls{
		Site: site, Count: sum.Count + entry.Count, Total: sum.Total + record.Duration(entry.Total),
		Min: least, Max: max(sum.Max, record.Duration(entry.Most)), Bytes: sum.Bytes + entry.Bytes,
	}
}

func (s *rankSum) addWindows(record *records.Record, entry windowsEntry) {
	if int(entry.Kind) >= len(windowKinds) {
		return
	}
	key := windowKey{s.site(record, entry.Origin), report.NoPeer}
	if s.hasRank(entry.Peer) {
		key.peer = int(entry.Peer)
	}
	sum := s.windows[key]
	s.windows[key] = report.Window{
		Site: key.site, Kind: windowKinds[entry.Kind], Peer: key.peer,
		Transfers: sum.Transfers + entry.Transfers, Bytes: sum.Bytes + entry.Bytes,
		Init: sum.Init + record.Duration(entry.Init), Post: sum.Post + record.Duration(entry.Post),
		Wait: sum.Wait + record.Duration(entry.Wait), Copy: sum.Copy + record.Duration(entry.Copy),
	}
}

// addTraffic counts what a get has brought as sent by the rank that held it.
func (s *rankSum) addTraffic(entry trafficEntry) {
	s.PausesSuffered += entry.PausesSuffered
	s.PausesImposed += entry.PausesImposed
	if s.hasRank(entry.Peer) {
		own, peer, provider := s.Rank.Rank, int(entry.Peer), records.Text(entry.Provider[:])
		s.addSent(route{own, peer, provider}, entry.Messages, entry.Bytes)
		s.addSent(route{peer, own, provider}, 0, entry.Fetched)
	}
}

func (s *rankSum) result() report.Rank {
	s.Calls = slices.SortedFunc(maps.Values(s.calls), func(a, b report.Calls) int { return a.Site - b.Site })
	s.Windows = slices.SortedFunc(maps.Values(s.windows), func(a, b report.Window) int { return cmp.Or(a.Site-b.Site, a.Peer-b.Peer) })
	if s.Ending == "" && s.State == report.Missing {
		s.Ending = "never called init"
	} else if s.Ending == "" && s.State == report.CutShort {
		s.Ending = "ended without finalize"
	}
	return s.Rank
}
