package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pmr/core/internal/settings"
	"pmr/core/internal/words"
	"pmr/core/profile"
	"pmr/core/trace"
)

// Outputs are the files that the shipped tools write, or nil.
type Outputs struct {
	Profile, Trace *string
	TraceLimit     int64 // in bytes; 0 is the default
}

// Record has the job write the files, once it is known that it can. Ranks and Environ must be set.
func (o *Options) Record(to Outputs) error {
	if to.Profile != nil {
		recorder, err := profile.To(*to.Profile)
		if err != nil {
			return fmt.Errorf("--profile: %w", err)
		}
		o.Recorders = append(o.Recorders, recorder)
	}
	switch {
	case to.Trace == nil && to.TraceLimit != 0:
		return errors.New("--trace-limit needs --trace FILE")
	case to.Trace == nil:
		return nil
	case to.TraceLimit > trace.MostLimit:
		return fmt.Errorf("--trace-limit can be at most %s", words.Bytes(trace.MostLimit))
	case to.Profile != nil && sameFile(*to.Trace, *to.Profile):
		return errors.New("--trace and --profile name the same file; give each its own")
	}
	recorder, err := trace.To(*to.Trace, to.TraceLimit, o.Ranks)
	if err != nil {
		return fmt.Errorf("--trace: %w", err)
	}
	o.Recorders = append(o.Recorders, recorder)
	replaced := func(entry string) bool { return strings.HasPrefix(entry, settings.TraceCallsName+"=") }
	o.Environ = append(slices.DeleteFunc(slices.Clone(o.Environ), replaced), recorder.Setting())
	return nil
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
