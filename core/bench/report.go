package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"pmr/core/internal/settings"
	"pmr/core/internal/words"
	"pmr/core/launch"
)

// formatVersion changes only when a field of the JSON goes, or changes its meaning.
const formatVersion = 1

// Report is everything that a run prints.
type Report struct {
	Format        string            `json:"format"`
	FormatVersion int               `json:"format_version"`
	Version       string            `json:"pmr_version"`
	Ranks         int               `json:"ranks"`
	Threads       int               `json:"threads"`
	Hosts         []Host            `json:"hosts"`
	Settings      map[string]string `json:"settings"` // those that are set for rank 0
	Verify        bool              `json:"verify"`
	Method        string            `json:"method"`
	Warnings      []string          `json:"warnings"`
	Tests         []*Test           `json:"tests"`
}

// Test is one test over all sizes.
type Test struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Providers   []string `json:"providers"`
	Grid        Grid     `json:"grid,omitempty"`
	Periodic    Periodic `json:"periodic,omitempty"`
	Messages    int      `json:"messages"` // that the busiest rank's thread sends in an iteration
	Results     []Result `json:"results"`
	sizes       Sizes
}

// Result is one size of a test.
type Result struct {
	Bytes      int64   `json:"bytes"`
	Median     float64 `json:"median_seconds"`
	Min        float64 `json:"min_seconds"`
	Max        float64 `json:"max_seconds"`
	Rate       float64 `json:"bytes_per_second"`
	Blocks     int     `json:"blocks"`
	Iterations int64   `json:"iterations_per_block"`
}

func newReport(o Options, cards []card) *Report {
	report := &Report{
		Format: "pmr-bench", FormatVersion: formatVersion, Version: launch.Version,
		Ranks: len(cards), Threads: o.Threads, Hosts: hostsOf(cards), Verify: o.Verify,
		Settings: map[string]string{}, Warnings: []string{},
	}
	report.Method = "A block of iterations gives one time, the mean on its slowest thread. "
	if o.Verify {
		report.Method += "Every iteration writes and checks every byte, and the times include that."
	} else {
		report.Method += "The heap buffers are written and checked before the timing, and not during it."
	}
	for _, declared := range settings.Declarations {
		if value := settings.Lookup(os.Environ(), declared.Name); value != "" {
			report.Settings[declared.Name] = value
		}
	}
	if len(cards) == 1 {
		report.Warnings = append(report.Warnings, "this job has one rank, which only copies to itself; start 2 or more to measure a link")
	}
	if warning := crowding(cards, o.Threads); warning != "" {
		report.Warnings = append(report.Warnings, warning)
	}
	return report
}

func (r *Report) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *Report) heading() string {
	const mostNames = 4
	names := join(r.Hosts[:min(len(r.Hosts), mostNames)], ", ", func(host Host) string { return host.Name })
	if len(r.Hosts) > mostNames {
		names += ", ..."
	}
	text := fmt.Sprintf("pmr %s: %s of %s on %s (%s)", r.Version, words.Counted(r.Ranks, "rank"),
		words.Counted(r.Threads, "thread"), words.Counted(len(r.Hosts), "host"), names)
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		text += fmt.Sprintf("; %s=%s", name, r.Settings[name])
	}
	return text + "\n" + strings.ReplaceAll(r.Method, ". ", ".\n") + "\n"
}

func (t *Test) heading() string {
	return fmt.Sprintf("\n%s over %s: %s\n%10s %12s %12s %12s %12s\n", t.Name, strings.Join(t.Providers, " and "), t.Description,
		"size", "median us", "min us", "max us", "MB/s")
}

func (r Result) line() string {
	return fmt.Sprintf("%10s %12.3f %12.3f %12.3f %12.1f\n", sizeName(r.Bytes), 1e6*r.Median, 1e6*r.Min, 1e6*r.Max, r.Rate/1e6)
}
