package trace

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"pmr/core/records"
)

// clock turns the ticks of one host into the trace's time. The host's ranks share it, so their events compare exactly.
type clock struct {
	firstTick       uint64
	start           time.Duration // at firstTick, by the host's real time
	tickNanoseconds float64
	meetings        []meeting     // of one of its ranks
	corrections     []correction  // in the order of time
	zero            time.Duration // the corrected time at which the trace begins
}

// meeting is a call that no rank of the job leaves before all have entered it.
type meeting struct {
	number     int32
	call       string
	begin, end time.Duration
}

type correction struct{ at, by time.Duration }

// A correction rests on this many meetings and this much time, or else on all in the longer time.
const (
	batchMeetings = 16
	shortestBatch = 100 * time.Millisecond
	longestBatch  = 5 * time.Second
)

// sharedCounter is how far two records' ticks may be from their real times, if one host has made them.
const sharedCounter = 10 * time.Millisecond

// setClocks gives each record its clock, with 0 at the first record's start.
func setClocks(job records.Job) map[*records.Record]*clock {
	type placed struct {
		*records.Record
		host  string
		first bool // meetings are numbered anew in a rank's next program
	}
	var all []placed
	for _, rank := range job.Ranks {
		for i := range rank.Records {
			all = append(all, placed{&rank.Records[i], rank.Host, i == 0})
		}
	}
	// The longest record has measured its host's tick best.
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(b.Length, a.Length) })
	clocks, ofHost, reference := map[*records.Record]*clock{}, map[string]*clock{}, &clock{}
	var distinct []*clock
	for _, r := range all {
		c, start := ofHost[r.host], r.Start.Sub(job.Started)
		if c == nil || (c.own(r.FirstTick)-start).Abs() > sharedCounter {
			c = &clock{firstTick: r.FirstTick, start: start, tickNanoseconds: r.TickNanoseconds}
			ofHost[r.host], distinct = c, append(distinct, c)
		}
		clocks[r.Record] = c
	}
	for _, r := range all {
		if c := clocks[r.Record]; r.first && len(c.meetings) == 0 && len(distinct) > 1 {
			if c.meetings = c.meetingsIn(r.Record); len(c.meetings) > len(reference.meetings) {
				reference = c
			}
		}
	}
	for _, c := range distinct {
		if c != reference {
			c.follow(reference)
		}
	}
	earliest := time.Duration(math.MaxInt64)
	for record, c := range clocks {
		earliest = min(earliest, c.time(record.FirstTick))
	}
	for _, c := range distinct {
		c.zero = earliest
	}
	return clocks
}

func (c *clock) own(tick uint64) time.Duration {
	return c.start + time.Duration(float64(int64(tick-c.firstTick))*c.tickNanoseconds)
}

// time interpolates between the corrections, since two hosts' clocks also drift apart.
func (c *clock) time(tick uint64) time.Duration {
	own := c.own(tick)
	if len(c.corrections) == 0 {
		return own - c.zero
	}
	next := sort.Search(len(c.corrections), func(i int) bool { return c.corrections[i].at > own })
	before, after := c.corrections[max(next-1, 0)], c.corrections[min(next, len(c.corrections)-1)]
	if after.at <= before.at {
		return own - c.zero + before.by
	}
	return own - c.zero + before.by + time.Duration(float64(after.by-before.by)*float64(own-before.at)/float64(after.at-before.at))
}

func (c *clock) meetingsIn(record *records.Record) (meetings []meeting) {
	tracks := tracksOf(record)
	if len(tracks) == 0 {
		return nil
	}
	for _, events := range [][]event{tracks[0].first, tracks[0].last} {
		for _, e := range events {
			if e.kind == meetingEvent && e.end != 0 {
				meetings = append(meetings, meeting{e.peer, record.CallName(uint32(e.call)), c.own(e.begin), c.own(e.end)})
			}
		}
	}
	return meetings
}

// sample is what one meeting says of a clock's error. It cannot have ended on one host before it
// began on the other, and most likely it ended on both at once.
type sample struct {
	at                  time.Duration
	least, likely, most time.Duration
}

// follow sets the corrections from the meetings that both clocks have seen.
func (c *clock) follow(reference *clock) {
	var samples []sample
	var initial *sample
	for _, ours := range c.meetings {
		at, found := slices.BinarySearchFunc(reference.meetings, ours.number, func(m meeting, number int32) int { return cmp.Compare(m.number, number) })
		if !found || reference.meetings[at].call != ours.call {
			continue
		}
		theirs := reference.meetings[at]
		if s := (sample{ours.end, theirs.begin - ours.end, theirs.end - ours.end, theirs.end - ours.begin}); ours.call == "init" {
			initial = &s
		} else {
			samples = append(samples, s)
		}
	}
	// Ranks leave init up to milliseconds apart, so it overrules the hosts' clocks only if it proves them wrong.
	if len(samples) == 0 && initial != nil && (initial.least > 0 || initial.most < 0) {
		samples = append(samples, *initial)
	}
	for len(samples) > 0 {
		count := 1
		for count < len(samples) {
			if age := samples[count].at - samples[0].at; age > longestBatch || age > shortestBatch && count >= batchMeetings {
				break
			}
			count++
		}
		c.corrections, samples = append(c.corrections, estimate(samples[:count])), samples[count:]
	}
}

// estimate takes the median, as a rank may wake late from some meetings, within what all of them allow.
func estimate(batch []sample) correction {
	at, least, most := batch[len(batch)/2].at, batch[0].least, batch[0].most
	for _, s := range batch {
		least, most = max(least, s.least), min(most, s.most)
	}
	slices.SortFunc(batch, func(a, b sample) int { return cmp.Compare(a.likely, b.likely) })
	by := batch[len(batch)/2].likely
	if least <= most { // else the clock has drifted by more than a meeting takes
		by = min(max(by, least), most)
	}
	return correction{at, by}
}
