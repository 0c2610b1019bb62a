package trace

import (
	"cmp"
	"encoding/binary"
	"slices"

	"pmr/core/records"
)

// The entries of cbind/tools/trace/trace.h.
const (
	trackKind = records.OwnKinds + iota
	chunkKind
)

// What an event's two numbers mean.
const (
	plainEvent = iota
	localPeerEvent
	meetingEvent
	pollsEvent
	switchEvent
	failedEvent = 16
)

const (
	eventBytes = 32
	lastEvents = 64 // that are kept of each thread
)

// event is a call, or a loop of tests. Its times are in ticks.
type event struct {
	begin, end uint64 // end is 0 for a call that had not returned
	amount     uint64
	peer       int32
	site       uint16
	call, kind uint8
}

func (e event) calls() uint64 {
	if e.kind == pollsEvent {
		return e.amount
	}
	return 1
}

// appendEvents is by hand, since a trace has millions, and binary.Decode reflects on each.
func appendEvents(events []event, data []byte) []event {
	for order := binary.NativeEndian; len(data) >= eventBytes; data = data[eventBytes:] {
		e := event{order.Uint64(data), order.Uint64(data[8:]), order.Uint64(data[16:]),
			int32(order.Uint32(data[24:])), order.Uint16(data[28:]), data[30], data[31]}
		if e.begin != 0 {
			events = append(events, e)
		}
	}
	return events
}

// track is what one thread did. Calls may have been dropped between the first events and the last.
type track struct {
	record      *records.Record
	number      uint64 // 0 is the thread that called init
	calls       uint64
	first, last []event
}

// kept counts the calls that its events stand for.
func (t *track) kept() (calls uint64) {
	for _, events := range [][]event{t.first, t.last} {
		for _, e := range events {
			calls += e.calls()
		}
	}
	return calls
}

func tracksOf(record *records.Record) []*track {
	var tracks []*track
	var chunks [][][]byte // by track
	for _, entry := range record.Entries {
		if entry.Kind == trackKind && len(entry.Data) >= 16 {
			t := &track{record: record, number: uint64(len(tracks)), calls: binary.NativeEndian.Uint64(entry.Data[8:])}
			t.last = appendEvents(nil, entry.Data[16:])
			slices.SortFunc(t.last, func(a, b event) int { return cmp.Compare(a.begin, b.begin) })
			t.last = t.last[max(len(t.last)-lastEvents, 0):]
			tracks, chunks = append(tracks, t), append(chunks, nil)
		} else if entry.Kind == chunkKind && len(entry.Data) >= 8 {
			if number := binary.NativeEndian.Uint64(entry.Data); number < uint64(len(tracks)) {
				chunks[number] = append(chunks[number], entry.Data[8:])
			}
		}
	}
	for number, t := range tracks {
		bytes := 0
		for _, chunk := range chunks[number] {
			bytes += len(chunk)
		}
		t.first = make([]event, 0, bytes/eventBytes) // growing would take several times the memory
		for _, chunk := range chunks[number] {
			t.first = appendEvents(t.first, chunk)
		}
	}
	return tracks
}

// errorNames is by pmr.h's codes.
var errorNames = []string{
	1: "ARGUMENT", "TYPE", "HANDLE", "STATE", "TRUNCATED", "MISMATCH", "TIMEOUT", "INTERRUPTED",
	"PEER_FAILED", "REVOKED", "SETTING", "LAUNCH", "FORKED", "SYSTEM", "CALLBACK",
}

func errorName(code int) string {
	if code < 1 || code >= len(errorNames) {
		return "a tool's own error"
	}
	return "PMR_ERR_" + errorNames[code]
}
