package profile

import "pmr/core/records"

// The entries of cbind/tools/profile/profile.h. Times are in ticks.
const (
	clockKind = records.OwnKinds + iota
	threadKind
	callsKind
	windowsKind
	trafficKind
)

type clockEntry struct{ Elapsed, Since, Joining, Leaving, Joined uint64 }

// origin is a site's number in its record, and a pmr_call.
type origin struct{ Site, Call uint32 }

type threadEntry struct {
	Communicating, Unlisted, Since uint64
	Inside                         origin
}

type callsEntry struct {
	Origin                           origin
	Count, Total, Least, Most, Bytes uint64
}

type windowsEntry struct {
	Origin                                   origin
	Kind                                     uint32
	Peer                                     int32
	Transfers, Bytes, Init, Post, Wait, Copy uint64
}

// windowKinds is by watch_kind.
var windowKinds = []string{"send", "recv", "exchange", "halo", "allreduce"}

type trafficEntry struct {
	Peer                                                    int32
	Provider                                                [12]byte
	Messages, Bytes, Fetched, PausesSuffered, PausesImposed uint64
}
