package trace

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"pmr/core/records"
	"pmr/core/report"
)

// jobTrack is the parent of the ranks' tracks, and jobBytes the most that it takes.
const (
	jobTrack = 1
	jobBytes = 4 << 10
)

// timeline writes one job, a rank at a time.
type timeline struct {
	clocks    map[*records.Record]*clock
	lastTrack uint64
	buffer    message
	outcome   Outcome
}

// write gives each rank an equal share of the limit, with whatever the ranks before it have left of theirs.
func write(w io.Writer, job records.Job, limit int64) (Outcome, error) {
	t := timeline{clocks: setClocks(job), lastTrack: jobTrack, outcome: Outcome{Limit: limit}}
	put := func(packets message) error {
		t.outcome.Bytes += int64(len(packets))
		_, err := w.Write(packets)
		return err
	}
	command := shellquote.Join(job.Command...)
	head := openTrack(nil, jobTrack, 0, "pmr job", command)
	if err := put(head.out); err != nil {
		return t.outcome, err
	}
	room, share := t.outcome.Bytes, (limit-jobBytes)/int64(len(job.Ranks))
	for _, rank := range job.Ranks {
		room += share
		if err := put(t.fit(rank, room-t.outcome.Bytes)); err != nil {
			return t.outcome, err
		}
	}

	head.out = nil
	head.call("about this trace")
	head.annotateText("command", command)
	head.annotateText("started", job.Started.UTC().Format(time.RFC3339))
	head.annotateNumber("ranks", uint64(len(job.Ranks)))
	head.annotateNumber("limit in bytes", uint64(limit))
	head.annotateNumber("calls kept", t.outcome.Kept)
	head.annotateNumber("calls dropped", t.outcome.Dropped)
	if job.Failure != "" {
		head.annotateText("failure", job.Failure)
	}
	head.emit(instant, 0)
	err := put(head.out)
	return t.outcome, err
}

// fit encodes a rank in at most that many bytes. The tracer's allowance sees to that as a rule, but
// it cannot know what the names of sites and the tracks of threads will take.
func (t *timeline) fit(rank records.Rank, room int64) message {
	var tracks []*track
	var calls uint64
	for i := range rank.Records {
		tracks = append(tracks, tracksOf(&rank.Records[i])...)
	}
	events := 0
	for _, track := range tracks {
		calls, events = calls+max(track.calls, track.kept()), events+len(track.first)+len(track.last)
	}
	t.buffer = slices.Grow(t.buffer[:0], events*callBytes)
	for {
		var kept uint64
		for _, track := range tracks {
			kept += track.kept()
		}
		if t.encodeRank(rank, tracks); int64(len(t.buffer)) > room && len(tracks) > 0 {
			tracks = thin(tracks, 0.98*float64(room)/float64(len(t.buffer)))
			continue
		}
		t.lastTrack += uint64(max(len(tracks), 1))
		if t.outcome.Kept += kept; kept < calls {
			t.outcome.Dropped, t.outcome.Short = t.outcome.Dropped+calls-kept, append(t.outcome.Short, rank.Number)
		}
		return t.buffer
	}
}

// thin leaves a part, less than 1, of each track's events: the first and the last. When each is down
// to one, it leaves that part of the tracks.
func thin(tracks []*track, part float64) []*track {
	thinned := false
	for _, t := range tracks {
		had := len(t.first) + len(t.last)
		if had <= 1 {
			continue
		}
		t.calls = max(t.calls, t.kept())
		if t.calls == t.kept() { // with no gap yet, the last calls may be among the first
			all := slices.Concat(t.first, t.last)
			t.first, t.last = all[:max(had-lastEvents, had/2)], all[max(had-lastEvents, had/2):]
		}
		keep := max(int(float64(had)*part), 1)
		last := min(len(t.last), max((keep+1)/2, keep-len(t.first)))
		t.first, t.last, thinned = t.first[:keep-last], t.last[len(t.last)-last:], true
	}
	if thinned {
		return tracks
	}
	return tracks[:int(float64(len(tracks))*part)]
}

func (t *timeline) encodeRank(rank records.Rank, tracks []*track) {
	t.buffer = t.buffer[:0]
	description := strings.TrimSpace(fmt.Sprintf("rank %d on %s %s", rank.Number, rank.Host, rank.Ending))
	if len(tracks) == 0 {
		t.buffer = openTrack(t.buffer, t.lastTrack+1, jobTrack, fmt.Sprint("rank ", rank.Number), description).out
	}
	for i, track := range tracks {
		s := openTrack(t.buffer, t.lastTrack+1+uint64(i), jobTrack, trackName(rank, track), description)
		end := t.encodeTrack(s, track)
		if rank.Ending != "" && track.number == 0 && track.record == &rank.Records[len(rank.Records)-1] {
			s.call(rank.Ending)
			s.emit(instant, end)
		}
		t.buffer, description = s.out, ""
	}
}

func trackName(rank records.Rank, track *track) string {
	name, program := fmt.Sprint("rank ", rank.Number), 0
	for i := range rank.Records {
		if rank.Records[i].Instance == 0 {
			program++
		}
		if &rank.Records[i] == track.record {
			break
		}
	}
	if program > 1 {
		name += fmt.Sprint(", program ", program)
	}
	if track.record.Instance > 0 {
		name += fmt.Sprint(", tracer ", track.record.Instance+1)
	}
	if track.number > 0 {
		name += fmt.Sprint(", thread ", track.number+1)
	}
	return name
}

// encodeTrack returns when the track's process was last seen.
func (t *timeline) encodeTrack(s *sequence, track *track) time.Duration {
	record, clock := track.record, t.clocks[track.record]
	end := clock.time(record.FirstTick) + record.Length
	if record.TickNanoseconds > 0 {
		end = clock.time(record.FirstTick + uint64(float64(record.Length)/record.TickNanoseconds))
	}
	slice := func(e event) {
		describe(s, record, e)
		if s.emit(sliceBegin, clock.time(e.begin)); e.end == 0 {
			s.emit(sliceEnd, end)
		} else {
			s.emit(sliceEnd, clock.time(e.end))
		}
	}
	for _, e := range track.first {
		slice(e)
	}
	if kept := track.kept(); kept < track.calls && len(track.last) > 0 {
		s.call("calls dropped at the size limit")
		s.annotateNumber("calls", track.calls-kept)
		s.emit(sliceBegin, clock.time(record.FirstTick))
		s.emit(sliceEnd, clock.time(track.last[0].begin))
	}
	for _, e := range track.last {
		slice(e)
	}
	return end
}

func describe(s *sequence, record *records.Record, e event) {
	s.call(record.CallName(uint32(e.call)))
	if site := record.Sites[uint32(e.site)]; site.File != "" {
		s.locate(site)
	} else if site.Object != "" {
		s.locate(records.Site{File: report.Site{Object: site.Object, Address: site.Address}.Place(), Function: site.Function})
	}
	switch {
	case e.peer < 0 || e.kind == meetingEvent:
	case e.kind == localPeerEvent:
		s.annotateNumber("peer in its communicator", uint64(e.peer))
	default:
		s.annotateNumber("peer", uint64(e.peer))
	}
	switch {
	case e.end == 0:
		s.annotateTruth("unfinished", true)
	case e.kind >= failedEvent:
		s.annotateText("error", errorName(int(e.kind-failedEvent)))
	case e.kind == pollsEvent:
		s.annotateNumber("tests that found nothing", e.amount)
	case e.kind == switchEvent:
		s.annotateTruth("on", e.amount != 0)
	case e.amount > 0:
		s.annotateNumber("bytes", e.amount)
	}
}
