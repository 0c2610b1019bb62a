package records

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// mostRanks keeps a damaged record from asking for all memory.
const mostRanks = 1 << 20

// ReadFolder returns the latest job whose ranks have left the tool's records in a folder, as they do
// when no launcher takes them. It finds lines only if this host has the job's programs.
func ReadFolder(folder, tool string) (Job, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return Job{}, err
	}
	named := regexp.MustCompile(`^` + regexp.QuoteMeta(tool) + `\d*\.\d+$`)
	var reader Reader
	var found []Record
	for _, file := range files {
		if !file.Type().IsRegular() || !named.MatchString(file.Name()) {
			continue
		}
		path := filepath.Join(folder, file.Name())
		record, err := reader.readFile(path, tool)
		if err != nil {
			return Job{}, fmt.Errorf("cannot read the record %s: %w; remove it to go on without its rank", path, err)
		}
		found = append(found, record)
	}
	if len(found) == 0 {
		return Job{}, fmt.Errorf("the folder %s holds no records of the tool %s; run a job with PMR_TOOLS=%s, "+
			"and with PMR_RECORDS set to the folder", folder, tool, tool)
	}
	return latestJob(found), nil
}

func (reader *Reader) readFile(path, tool string) (Record, error) {
	file, err := os.Open(path)
	if err != nil {
		return Record{}, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	status, err := file.Stat()
	if err != nil {
		return Record{}, errors.Unwrap(err)
	}
	found, err := reader.read(file, status.Size(), []string{tool}, nil)
	switch {
	case err != nil:
		return Record{}, err
	case len(found) != 1:
		return Record{}, errors.New("this version of pmr did not write it")
	case found[0].Rank < 0 || max(found[0].Rank, found[0].Ranks) > mostRanks:
		return Record{}, errDamaged
	}
	return found[0], nil
}

// latestJob leaves out what an earlier job had more of: ranks, and instances of the tool.
func latestJob(found []Record) Job {
	latest := slices.MaxFunc(found, func(a, b Record) int { return a.Start.Compare(b.Start) })
	found = slices.DeleteFunc(found, func(r Record) bool { return r.Ranks != latest.Ranks })
	highest := slices.MaxFunc(found, func(a, b Record) int { return a.Rank - b.Rank }).Rank
	job := Job{Command: latest.Command, Started: latest.Start, Ranks: make([]Rank, max(latest.Ranks, highest+1))}
	for number := range job.Ranks {
		job.Ranks[number] = Rank{Number: number, Ending: "left no record"}
	}
	slices.SortStableFunc(found, func(a, b Record) int { return a.Instance - b.Instance })
	begun := map[int]time.Time{}
	for _, r := range found {
		if r.Start.Before(begun[r.Rank]) {
			continue
		}
		rank := &job.Ranks[r.Rank]
		rank.Host, rank.Ending, rank.Records, begun[r.Rank] = r.Host, "", append(rank.Records, r), r.Start
		if !r.Closed {
			rank.Ending = "was killed, or is still running"
		}
		if r.Start.Before(job.Started) {
			job.Started = r.Start
		}
	}
	return job
}
