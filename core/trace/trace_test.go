package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pmr/core/records"
)

var jobStart = time.Unix(1_800_000_000, 0)

const (
	initCall = iota
	barrierCall
	sendCall
)

// host has a cycle counter of its own, and a real time that is off and drifts.
type host struct {
	name      string
	firstTick uint64
	off       time.Duration
	drift     float64
}

func (h host) tick(at time.Duration) uint64 { return h.firstTick + uint64(3*at) }

// rank makes what a process leaves that started at 0, with the given events on each of its threads.
func (h host) rank(number int, threads ...[]event) records.Rank {
	record := records.Record{
		Start: jobStart.Add(h.off), Length: time.Minute, FirstTick: h.firstTick, TickNanoseconds: (1 + h.drift) / 3,
		CallNames: []string{"init", "barrier", "send"}, Sites: map[uint32]records.Site{},
	}
	for thread, events := range threads {
		track, _ := binary.Append(nil, binary.NativeEndian, []uint64{uint64(thread), uint64(len(events))})
		chunk, _ := binary.Append(track[:8:8], binary.NativeEndian, events)
		record.Entries = append(record.Entries, records.Entry{Kind: trackKind, Data: track}, records.Entry{Kind: chunkKind, Data: chunk})
	}
	return records.Rank{Number: number, Host: h.name, Records: []records.Record{record}}
}

func (h host) meeting(number int, call uint8, begin, end time.Duration) event {
	return event{begin: h.tick(begin), end: h.tick(end), peer: int32(number), call: call, kind: meetingEvent}
}

// disagreement is how far apart two ranks' clocks put one moment.
func disagreement(job records.Job, hosts []host, at time.Duration) time.Duration {
	clocks := setClocks(job)
	return (clocks[&job.Ranks[0].Records[0]].time(hosts[0].tick(at)) - clocks[&job.Ranks[1].Records[0]].time(hosts[1].tick(at))).Abs()
}

func TestHostsAreAlignedByTheirMeetings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := []host{{"a", 1000, 0, 0}, {
			"b", 1 << 50, time.Duration(rapid.Int64Range(-3600e9, 3600e9).Draw(t, "off")), rapid.Float64Range(-5e-5, 5e-5).Draw(t, "drift"),
		}}
		late := rapid.IntRange(0, 1).Draw(t, "late")
		job := records.Job{Started: jobStart}
		for number, h := range hosts {
			events := []event{h.meeting(1, initCall, 1, 20*time.Millisecond)}
			for step := 1; step <= 500; step++ {
				met := time.Duration(step) * 40 * time.Millisecond
				begin, end := met-5*time.Millisecond, met+2*time.Microsecond
				if number == late {
					begin = met
				} else if step%7 == 0 { // it wakes late
					end += 3 * time.Millisecond
				}
				events = append(events, h.meeting(step+1, barrierCall, begin, end))
			}
			job.Ranks = append(job.Ranks, h.rank(number, events))
		}
		// Left alone, the drift would come to a millisecond.
		at := time.Duration(rapid.Int64Range(1e9, 19e9).Draw(t, "at"))
		if apart := disagreement(job, hosts, at); apart > 25*time.Microsecond {
			t.Fatalf("the clocks are %v apart", apart)
		}
	})
}

func TestInitAloneCorrectsOnlyAWrongClock(t *testing.T) {
	for off, want := range map[time.Duration]time.Duration{0: 0, time.Hour: time.Millisecond, -time.Second: time.Millisecond} {
		hosts := []host{{"a", 1000, 0, 0}, {"b", 1 << 50, off, 0}}
		job := records.Job{Started: jobStart, Ranks: []records.Rank{
			hosts[0].rank(0, []event{hosts[0].meeting(1, initCall, 1, 20*time.Millisecond)}),
			hosts[1].rank(1, []event{hosts[1].meeting(1, initCall, 1, 21*time.Millisecond)}),
		}}
		if apart := disagreement(job, hosts, time.Second); (apart - want).Abs() > time.Microsecond {
			t.Errorf("off by %v, the clocks are %v apart", off, apart)
		}
	}
}

func TestRanksOfAHostShareAClock(t *testing.T) {
	hosts := []host{{"a", 1000, 0, 0}, {"a", 1000, time.Microsecond, 1e-5}} // as two processes measure it
	job := records.Job{Started: jobStart, Ranks: []records.Rank{hosts[0].rank(0), hosts[1].rank(1)}}
	if apart := disagreement(job, hosts, time.Minute); apart != 0 {
		t.Errorf("the clocks are %v apart", apart)
	}
}

func TestLimitHoldsAndEveryCallIsCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, long := host{name: strings.Repeat("h", rapid.IntRange(1, 600).Draw(t, "host")), firstTick: 1}, strings.Repeat("é\xff", 400)
		job := records.Job{Started: jobStart, Command: []string{long}, Failure: long}
		var calls uint64
		for number := range rapid.IntRange(1, 3).Draw(t, "ranks") {
			threads := make([][]event, rapid.SampledFrom([]int{0, 1, 3, 200}).Draw(t, "threads"))
			count, sites := rapid.IntRange(0, 1200/max(len(threads), 1)).Draw(t, "calls"), rapid.IntRange(1, 100).Draw(t, "sites")
			for thread := range threads {
				for i := range count {
					threads[thread] = append(threads[thread], event{uint64(2*i + 1), uint64(2*i + 2), 1 << 40, 1, uint16(i % sites), sendCall, plainEvent})
				}
				calls += uint64(count)
			}
			rank := h.rank(number, threads...)
			for site := range sites {
				rank.Records[0].Sites[uint32(site)] = records.Site{File: long, Line: site + 1, Function: long}
			}
			rank.Ending = "was killed by SIGKILL"
			job.Ranks = append(job.Ranks, rank)
		}
		limit := jobBytes + int64(len(job.Ranks)*leastRankBytes) + rapid.Int64Range(0, 200_000).Draw(t, "spare")
		var file bytes.Buffer
		outcome, err := write(&file, job, limit)
		if size := int64(file.Len()); err != nil || size > limit || size != outcome.Bytes || outcome.Kept+outcome.Dropped != calls {
			t.Fatalf("%d calls gave %d bytes: %+v, %v", calls, size, outcome, err)
		}
		for number := range job.Ranks {
			if !bytes.Contains(file.Bytes(), fmt.Append(nil, "rank ", number)) {
				t.Fatalf("rank %d has no track", number)
			}
		}
	})
}

// A program can write over its record.
func TestAnyRecordIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := records.Job{Started: jobStart}
		for number, name := range []string{"a", "b"} {
			rank := host{name: name}.rank(number, nil)
			for range rapid.IntRange(0, 4).Draw(t, "entries") {
				rank.Records[0].Entries = append(rank.Records[0].Entries, records.Entry{
					Kind: rapid.Uint32Range(trackKind, chunkKind+1).Draw(t, "kind"),
					Data: append(make([]byte, 8), rapid.SliceOfN(rapid.Byte(), 64, 300).Draw(t, "data")...)[rapid.IntRange(0, 70).Draw(t, "cut"):],
				})
			}
			job.Ranks = append(job.Ranks, rank)
		}
		if outcome, err := write(&bytes.Buffer{}, job, DefaultLimit); err != nil {
			t.Fatal(outcome, err)
		}
	})
}

func TestErrorNamesAreTheHeaders(t *testing.T) {
	header, _ := os.ReadFile("../../cbind/include/pmr.h")
	codes := regexp.MustCompile(`(PMR_ERR_\w+) = (\d+)`).FindAllStringSubmatch(string(header), -1)
	for i, code := range codes {
		if code[2] != fmt.Sprint(i+1) || errorName(i+1) != code[1] {
			t.Errorf("%s is called %s", code[0], errorName(i+1))
		}
	}
	if len(codes) != len(errorNames)-1 {
		t.Errorf("pmr.h has %d codes", len(codes))
	}
}
