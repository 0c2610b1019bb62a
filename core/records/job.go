package records

import (
	"slices"
	"time"
)

// Recorder turns the records of one tool into a file.
type Recorder interface {
	// Tool is the tool's name in PMR_TOOLS.
	Tool() string
	// Periodic asks for a Write now and then while the job runs, for a launcher that may be killed.
	// Only a recorder that writes to a stream does not, and its Write may block.
	Periodic() bool
	// Write gets a job in which some rank has got past init with the tool. Calls do not overlap.
	Write(Job) error
}

// Teller is a Recorder that has something to tell the user after its last Write.
type Teller interface{ Notice() string }

// Job is what is known of a job at one time.
type Job struct {
	Version string // pmr's
	Command []string
	Started time.Time
	Running bool
	Failure string // the launcher's verdict, if the job has failed
	Ranks   []Rank // all, in order
}

// Rank is one rank's part of a Job.
type Rank struct {
	Number  int
	Host    string
	Ending  string   // unless it has exited with 0; completes "rank 3 ...", as "was still running" does
	Records []Record // one for each instance of the tool in each program that the rank has run
}

// Only returns the job with the records of one tool alone, and whether any rank has got past init with it.
func (j Job) Only(tool string) (Job, bool) {
	found := false
	j.Ranks = slices.Clone(j.Ranks)
	for number := range j.Ranks {
		rank := &j.Ranks[number]
		rank.Records = slices.DeleteFunc(slices.Clone(rank.Records), func(r Record) bool { return r.Tool != tool })
		found = found || slices.ContainsFunc(rank.Records, func(r Record) bool { return r.Ranks != 0 })
	}
	return j, found
}
