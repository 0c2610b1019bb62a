package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"pmr/core/internal/settings"
	"pmr/core/internal/words"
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

// traceLimit is a number of bytes, written as in the settings.
type traceLimit int64

func (l *traceLimit) String() string { return strconv.FormatInt(int64(*l), 10) }
func (l *traceLimit) Type() string   { return "size" }

func (l *traceLimit) Set(text string) error {
	if bytes := settings.Bytes(text); bytes >= 1 && bytes <= trace.MostLimit {
		*l = traceLimit(bytes)
		return nil
	}
	return fmt.Errorf("expected a size of up to %s, such as 500M", words.Bytes(trace.MostLimit))
}
