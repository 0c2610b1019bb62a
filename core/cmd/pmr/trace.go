package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"pmr/core/internal/settings"
	"pmr/core/launch"
	"pmr/core/report"
	"pmr/core/trace"
)

// traceFlags are --trace and its limit, in `pmr run` and `pmr report`.
type traceFlags struct {
	flags *pflag.FlagSet
	path  string
	limit traceLimit
}

func (f *traceFlags) declare(flags *pflag.FlagSet, usage string) {
	f.flags = flags
	flags.StringVar(&f.path, "trace", "", usage)
	flags.Var(&f.limit, "trace-limit", fmt.Sprintf("keep the trace within this `SIZE` (default %dM)", trace.DefaultLimit>>20))
}

func (f *traceFlags) given() (bool, error) {
	if f.limit != 0 && !f.flags.Changed("trace") {
		return false, errors.New("--trace-limit needs --trace FILE")
	}
	return f.flags.Changed("trace"), nil
}

// apply has the job traced, if the flags ask for that.
func (f *traceFlags) apply(options *launch.Options, profile string) error {
	if given, err := f.given(); !given {
		return err
	}
	if profile != "" && sameFile(f.path, profile) {
		return errors.New("--trace and --profile name the same file; give each its own")
	}
	recorder, err := trace.To(f.path, int64(f.limit), options.Ranks)
	if err != nil {
		return fmt.Errorf("--trace: %w", err)
	}
	options.Recorders = append(options.Recorders, recorder)
	options.Environ, _, err = export(options.Environ, []string{recorder.Setting()})
	return err
}

// convert writes the trace of the records that a job has left in a folder.
func (f *traceFlags) convert(folder string) (notice string, err error) {
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return "", fmt.Errorf("--trace takes a folder of the tracer's records, and %s is a file; "+
			"for a job's trace, use `pmr run --trace FILE`", folder)
	}
	recorder, err := trace.FromFolder(folder, f.path, int64(f.limit))
	if err != nil {
		return "", err
	}
	return recorder.Notice(), nil
}

// sameFile allows for files that are yet to be made. Two outputs may well go to one device.
func sameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	if errA == nil && errB == nil {
		return os.SameFile(a, b) && a.Mode()&os.ModeDevice == 0
	}
	a, errA = os.Stat(filepath.Dir(one))
	b, errB = os.Stat(filepath.Dir(other))
	return errA == nil && errB == nil && os.SameFile(a, b) && filepath.Base(one) == filepath.Base(other)
}

// traceLimit is a number of bytes, written as in the settings.
type traceLimit int64

func (l *traceLimit) String() string { return strconv.FormatInt(int64(*l), 10) }
func (l *traceLimit) Type() string   { return "size" }

func (l *traceLimit) Set(text string) error {
	if bytes := settings.Bytes(text); bytes >= 1 && bytes <= trace.MostLimit {
		*l = traceLimit(bytes)
		return nil
	}
	return fmt.Errorf("expected a size of up to %s, such as 500M", report.BytesText(trace.MostLimit))
}
