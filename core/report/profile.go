// Package report holds the format of a profile, and turns a profile into text and pages.
//
// Stored profiles must open in every later release. So a field may be added, if a file without it
// still makes sense; any other change needs a new Version, and Read must convert the older ones.
// docs/reports.md describes the format.
package report

import "time"

// Format and Version open every file that Write makes.
const (
	Format  = "pmr-profile"
	Version = 1
)

// Profile is what the profiler saw of one job. Every rank number in it is one of the whole job.
type Profile struct {
	Writer  string    `json:"pmr,omitempty"` // the version of pmr that ran the job
	Command []string  `json:"command,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Failure string    `json:"failure,omitempty"` // the launcher's verdict on a job that did not succeed

	Sites []Site `json:"sites,omitempty"`
	Ranks []Rank `json:"ranks,omitempty"` // all of the job's, in order
}

// Site is one of pmr's calls at one place in the program. All ranks share the list of sites.
type Site struct {
	Call     string `json:"call"` // as in pmr.h without "pmr_", such as "allreduce"
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Function string `json:"function,omitempty"`

	// For compiled code whose line is not known: the executable or library, and an address in it.
	Object  string `json:"object,omitempty"`
	Address uint64 `json:"address,omitempty"`
}

// State says how much of a rank's run the profile covers.
type State string

// The states of a rank.
const (
	Finished State = "finished"  // all of it
	CutShort State = "cut-short" // it died or was killed; the figures reach up to then
	Missing  State = "missing"   // none: it never reached init, or its host was lost
)

// Rank is what one process did while profiling was on.
type Rank struct {
	Rank   int    `json:"rank"`
	Host   string `json:"host,omitempty"`
	State  State  `json:"state"`
	Ending string `json:"ending,omitempty"` // unless it finished; completes "rank 3 ...", as "was killed by SIGKILL" does

	Joining       time.Duration `json:"init_ns,omitempty"`     // in the call that joined the job, after which Elapsed begins
	Leaving       time.Duration `json:"finalize_ns,omitempty"` // in finalize, before which it ends
	Elapsed       time.Duration `json:"elapsed_ns"`
	Communicating time.Duration `json:"communicating_ns"` // inside pmr; of several threads, the one with the most

	Calls      []Calls      `json:"calls,omitempty"`      // at most one for each site
	Unfinished []Unfinished `json:"unfinished,omitempty"` // counted in Communicating, but not in Calls
	Windows    []Window     `json:"windows,omitempty"`
	Sent       []Traffic    `json:"sent,omitempty"` // at most one for each peer and provider

	PausesSuffered uint64 `json:"pauses_suffered,omitempty"` // times that a receiver paused this rank's sends
	PausesImposed  uint64 `json:"pauses_imposed,omitempty"`  // times that this rank paused a sender

	// Unlisted counts the calls that are in Communicating only, since the profiler's tables were full.
	Unlisted uint64 `json:"unlisted_calls,omitempty"`
}

// Calls sums up the calls that one rank made at one site.
type Calls struct {
	Site  int           `json:"site"` // an index into Profile.Sites
	Count uint64        `json:"count"`
	Total time.Duration `json:"total_ns"`
	Min   time.Duration `json:"min_ns"`
	Max   time.Duration `json:"max_ns"`
	Bytes uint64        `json:"bytes,omitempty"`
}

// Unfinished is a call that a rank was in when it was cut short.
type Unfinished struct {
	Site    int           `json:"site"`
	Elapsed time.Duration `json:"elapsed_ns"`
}

// NoPeer is the Peer of a window to the null rank, and of an entry with several peers, such as a halo.
const NoPeer = -1

// Window sums up the windows of one kind that a rank made at one site for one peer.
type Window struct {
	Site      int    `json:"site"` // the call that made them
	Kind      string `json:"kind"` // "send" or "recv"; "exchange", "halo" or "allreduce" for windows that are driven together
	Peer      int    `json:"peer"`
	Transfers uint64 `json:"transfers"`
	Bytes     uint64 `json:"bytes"` // of all the transfers

	Init time.Duration `json:"init_ns"`
	Post time.Duration `json:"post_ns"`
	Wait time.Duration `json:"wait_ns"`
	Copy time.Duration `json:"copy_ns"` // copying and packing for it, mostly within the other three
}

// Traffic is what a rank sent to one peer by one provider.
type Traffic struct {
	To       int    `json:"to"`
	Provider string `json:"provider"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}
