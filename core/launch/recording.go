package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pmr/core/internal/settings"
	"pmr/core/launch/internal/host"
	"pmr/core/launch/internal/message"
	"pmr/core/records"
)

// A launcher that is killed cannot write, so periodic recorders get snapshots. The pause between two is
// a tenth of the time so far, within these bounds, and at least ten times what the last one took.
const (
	shortestSnapshotPause = 500 * time.Millisecond
	longestSnapshotPause  = 30 * time.Second
)

// recording is the state of the tools' records.
type recording struct {
	begunAt  time.Time
	recorded []records.Rank // the latest of each rank, which stays if its host is lost

	snapshotAt <-chan time.Time
	askedAt    time.Time
	owing      map[*site]bool // hosts that have yet to answer
	writing    bool
	hurried    bool // another snapshot is to follow at once
}

func toolsOf(recorders []records.Recorder) (tools []string) {
	for _, recorder := range recorders {
		tools = append(tools, recorder.Tool())
	}
	return tools
}

// withTools puts the recorders' tools first in the chain, unless the user has given them a place.
// It takes out those of a job of which this launcher is a rank, since nobody would collect their records.
func withTools(environ []string, recorders []records.Recorder) []string {
	outer := records.OfferedTools(environ)
	if len(recorders)+len(outer) == 0 {
		return environ
	}
	const name = settings.ToolsName
	listed := slices.DeleteFunc(settings.Tools(settings.Lookup(environ, name)), func(tool string) bool { return slices.Contains(outer, tool) })
	added := slices.DeleteFunc(toolsOf(recorders), func(tool string) bool { return slices.Contains(listed, tool) })
	environ = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(environ, name+"="+strings.Join(append(added, listed...), ":"))
}

func (j *job) periodicRecorders() []records.Recorder {
	return slices.DeleteFunc(slices.Clone(j.options.Recorders), func(r records.Recorder) bool { return !r.Periodic() })
}

func (j *job) beginRecording() {
	if len(j.options.Recorders) == 0 {
		return
	}
	j.begunAt, j.owing = time.Now(), map[*site]bool{}
	for _, r := range j.ranks {
		j.recorded = append(j.recorded, records.Rank{Number: r.number, Host: r.site.Host, Ending: "was not started"})
	}
	if len(j.periodicRecorders()) > 0 {
		j.snapshotAt = time.After(shortestSnapshotPause)
	}
}

// takeSnapshot asks the hosts for their records. If some still owe the last, the others' are written without.
func (j *job) takeSnapshot() {
	switch {
	case j.writing:
		j.hurried = true
	case j.snapshotAt == nil || j.all(idle):
	case len(j.owing) > 0:
		j.writeSnapshot()
	default:
		j.askedAt, j.snapshotAt = time.Now(), time.After(longestSnapshotPause)
		for _, s := range j.sites {
			if s.stage < done {
				j.owing[s] = true
				s.tell(message.Collect{Tools: toolsOf(j.periodicRecorders())})
			}
		}
	}
}

func (j *job) takeRecords(s *site, ranks []records.Rank) {
	for _, rank := range ranks {
		if rank.Host = s.Host; rank.Host == "" && len(rank.Records) > 0 {
			rank.Host = rank.Records[0].Host
		}
		j.recorded[rank.Number] = rank
	}
	j.expectNoRecords(s)
}

func (j *job) expectNoRecords(s *site) {
	if j.owing[s] {
		if delete(j.owing, s); len(j.owing) == 0 && !j.all(idle) {
			j.writeSnapshot()
		}
	}
}

// loseRecords leaves the ranks of a lost host with their last snapshot.
func (j *job) loseRecords(s *site) {
	if j.recorded != nil && s.stage < cleared {
		for _, number := range s.Ranks {
			if rank := &j.recorded[number]; rank.Ending != "" {
				rank.Ending = "was lost with its host"
			}
		}
		j.expectNoRecords(s)
	}
}

func (j *job) recordedJob() records.Job {
	command := j.options.Command
	if j.options.Title != nil {
		command = j.options.Title
	}
	return records.Job{Version: Version, Command: command, Started: j.begunAt, Ranks: slices.Clone(j.recorded)}
}

func (j *job) writeSnapshot() {
	clear(j.owing)
	snapshot, recorders := j.recordedJob(), j.periodicRecorders()
	snapshot.Running, j.writing = true, true
	j.workers.Go(func() {
		for _, recorder := range recorders {
			if part, found := snapshot.Only(recorder.Tool()); found {
				_ = recorder.Write(part) // only the last write's failure counts
			}
		}
		j.post(func() {
			pause := max(min(time.Since(j.begunAt)/10, longestSnapshotPause), shortestSnapshotPause, 10*time.Since(j.askedAt))
			if j.hurried {
				pause = 0
			}
			j.writing, j.hurried, j.snapshotAt = false, false, time.After(pause)
		})
	})
}

// writeRecords follows the verdict, and returns it with any failure to write.
func (j *job) writeRecords(verdict *Failure) *Failure {
	j.serve(func() bool { return !j.writing }, nil)
	whole := j.recordedJob()
	if verdict != nil {
		whole.Failure = verdict.Message
	}
	for _, recorder := range j.options.Recorders {
		part, found := whole.Only(recorder.Tool())
		if !found {
			if verdict == nil {
				j.sinks.Say("warning: no " + recorder.Tool() + " was written, since no rank got past init, or a wrapper changed " +
					settings.ToolsName)
				<-j.sinks.Said()
			}
		} else if err := j.writeLast(recorder, part); err != nil {
			if verdict == nil {
				verdict = failure(StatusFailed, "")
			}
			if errors.Is(err, errUnread) {
				verdict.Status = 128 + int(j.request)
			}
			j.sinks.EndLine()
			verdict.Message = strings.TrimSpace(verdict.Message + "\n" + err.Error())
		} else if teller, tells := recorder.(records.Teller); tells {
			j.sinks.Say(teller.Notice())
			<-j.sinks.Said()
		}
	}
	return verdict
}

var errUnread = errors.New("nobody read its pipe")

// writeLast waits for the reader of a pipe, however slow that is, unless the user wants out.
func (j *job) writeLast(recorder records.Recorder, whole records.Job) error {
	if recorder.Periodic() {
		return recorder.Write(whole)
	}
	written, result := false, fmt.Errorf("the %s is lost, since %w", recorder.Tool(), errUnread)
	go func() { // no worker, since nothing ends the opening of a FIFO
		err := recorder.Write(whole)
		j.post(func() { written, result = true, err })
	}()
	j.serve(func() bool { return written || j.request != 0 }, nil)
	j.serve(func() bool { return written }, time.After(max(j.options.KillAfter, host.DeathTime)))
	return result
}
