// Package trace turns the tracer's records into a timeline in Perfetto's format.
package trace

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"pmr/core/internal/settings"
	"pmr/core/internal/words"
	"pmr/core/records"
)

const tool = "trace"

// The limit on a file's size. The default grows if a job's ranks need more.
const (
	DefaultLimit = 128 << 20
	MostLimit    = 4 << 30 // a host's records then still fit in one of its agent's messages

	leastRankBytes = 8 << 10
	callBytes      = 56 // as a rule, a call with a peer and a length takes less
)

// Recorder writes one job's trace.
type Recorder struct {
	path   string
	output *records.Output
	limit  int64
	ranks  int
	limits string // what the user sets to keep more

	restUntil time.Time
	outcome   *Outcome
}

// Outcome says what a trace holds, and what it lacks.
type Outcome struct {
	Bytes, Limit  int64
	Kept, Dropped uint64 // calls
	Short         []int  // the ranks that have dropped some
}

// To returns what has a job traced into a file of at most limit bytes, with 0 for the default.
// It fails at once if the file cannot be written.
func To(path string, limit int64, ranks int) (*Recorder, error) {
	least := jobBytes + int64(ranks)*leastRankBytes
	if limit = cmp.Or(limit, max(DefaultLimit, least)); limit < least {
		return nil, fmt.Errorf("a limit of %s is too small for %s; give --trace-limit %dK or more",
			words.Bytes(uint64(limit)), words.Counted(ranks, "rank"), least>>10)
	}
	output, err := records.NewOutput(path)
	if err != nil {
		return nil, err
	}
	return &Recorder{path: path, output: output, limit: limit, ranks: ranks, limits: "--trace-limit"}, nil
}

// Setting is the variable that holds each rank to its share of the limit.
func (r *Recorder) Setting() string {
	return fmt.Sprint(settings.TraceCallsName, "=", min((r.limit-jobBytes)/int64(r.ranks)/callBytes, settings.MostTraceCalls))
}

// Tool is for records.Recorder.
func (r *Recorder) Tool() string { return tool }

// Periodic is for records.Recorder.
func (r *Recorder) Periodic() bool { return !r.output.Stream() }

// Write replaces the file. It skips snapshots if they would take over 2% of the time, and so show in the trace.
func (r *Recorder) Write(job records.Job) error {
	begun := time.Now()
	if job.Running && begun.Before(r.restUntil) {
		return nil
	}
	var outcome Outcome
	err := r.output.Replace(func(w io.Writer) (err error) {
		outcome, err = write(w, job, r.limit)
		return err
	})
	if r.restUntil = begun.Add(50 * time.Since(begun)); err == nil && !job.Running {
		r.outcome = &outcome
	}
	return err
}

// Notice tells the user what was written and what was dropped. It is empty unless the job has ended with a trace.
func (r *Recorder) Notice() string {
	o := r.outcome
	if o == nil {
		return ""
	}
	text := fmt.Sprintf("wrote the trace %s: %s in %s, of a limit of %s", words.Plain(r.path), words.Counted(o.Kept, "call"),
		words.Bytes(uint64(o.Bytes)), words.Bytes(uint64(o.Limit)))
	if o.Dropped == 0 {
		return text + "; none was dropped"
	}
	return text + fmt.Sprintf("; dropped %s from the middle of %s. To keep more, raise %s, or turn profiling on for a part of the run",
		words.Counted(o.Dropped, "call"), words.Ranks(o.Short), r.limits)
}

// FromFolder writes the trace of the job that has left its records in a folder, as one under srun or mpirun does.
func FromFolder(folder, path string, limit int64) (*Recorder, error) {
	job, err := records.ReadFolder(folder, tool)
	if err != nil {
		return nil, err
	}
	r, err := To(path, limit, len(job.Ranks))
	if err != nil {
		return nil, err
	}
	r.limits = settings.TraceCallsName + " for the job and --trace-limit here"
	return r, r.Write(job)
}
