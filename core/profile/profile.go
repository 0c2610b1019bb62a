// Package profile turns the profiler's records into a profile.
package profile

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"pmr/core/records"
	"pmr/core/report"
)

const tool = "profile"

type recorder struct {
	path   string
	output *records.Output
}

// To returns what has a job profiled into a file, or fails at once if that cannot be written.
func To(path string) (records.Recorder, error) {
	output, err := records.NewOutput(path)
	if err != nil {
		return nil, err
	}
	return &recorder{path, output}, nil
}

func (r *recorder) Tool() string { return tool }

func (r *recorder) Periodic() bool { return !r.output.Stream() }

// Write gives a profiler that PMR_TOOLS lists again a file of its own: NAME.2.json, and so on.
func (r *recorder) Write(job records.Job) error {
	failures := []error{r.output.Replace(build(job, 0).Write)}
	for instance := 1; hasInstance(job, instance); instance++ {
		var err error
		output := r.output
		if extension := filepath.Ext(r.path); !output.Stream() {
			output, err = records.NewOutput(fmt.Sprint(strings.TrimSuffix(r.path, extension), ".", instance+1, extension))
		}
		if err == nil {
			err = output.Replace(build(job, instance).Write)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func hasInstance(job records.Job, instance int) bool {
	for _, rank := range job.Ranks {
		for _, record := range rank.Records {
			if record.Instance == instance {
				return true
			}
		}
	}
	return false
}

// FromFolder returns the profile of the job that has left its records in a folder, as one under srun or mpirun does.
func FromFolder(folder string) (*report.Profile, error) {
	job, err := records.ReadFolder(folder, tool)
	if err != nil {
		return nil, err
	}
	profile := build(job, 0)
	if err := profile.Check(); err != nil {
		return nil, fmt.Errorf("the records in %s are damaged: %w", folder, err)
	}
	return profile, nil
}
