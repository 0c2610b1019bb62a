package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"pmr/core/internal/settings"
)

func infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info",
		Short: "Show the version, what works on this host, and every setting",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprint(table, describeInstallation(), describeProviders(), describeSettings(os.Environ()))
			if err := table.Flush(); err != nil {
				return failed(err)
			}
			_, err := settings.Load(os.Environ())
			return failed(err)
		},
	}
}

func describeInstallation() string {
	text := fmt.Sprintf("pmr %s (%s/%s, %s)\n", version, runtime.GOOS, runtime.GOARCH, runtime.Version())
	if prefix, err := findPrefix(); err == nil {
		text += "installed in " + prefix + "\n"
	}
	return text
}

func describeProviders() string {
	works := func(err error, use string) string {
		if err != nil {
			return "no\t" + err.Error()
		}
		return "yes\t" + use
	}
	memfd := probeMemfd()
	return "\nProviders\n" +
		"  self\t" + works(nil, "a rank to itself") + "\n" +
		"  null\t" + works(nil, "the null rank") + "\n" +
		"  shm\t" + works(memfd, "ranks on this host") + "\n" +
		"\nThis host\n" +
		"  memfd\t" + works(memfd, "shared memory that leaves no file") + "\n" +
		"  Cross-Memory Attach\t" + works(probeCMA(), "large messages in one copy") + "\n" +
		"  AVX2\t" + works(probeAVX2(), "vector kernels for reductions") + "\n"
}

func describeSettings(environ []string) string {
	text := "\nSettings\n  name\tvalue\tdefault\taccepts\tmeaning\n"
	for _, declared := range settings.Declarations {
		value, err := declared.Value(environ)
		if err != nil {
			value = fmt.Sprintf("%q (invalid)", settings.Lookup(environ, declared.Name))
		}
		text += fmt.Sprintf("  %s\t%s\t%s\t%s\t%s\n", declared.Name, value, declared.Default, declared.Accepts, declared.Help)
	}
	if ignored := settings.Ignored(environ); len(ignored) > 0 {
		text += "\nNot pmr's, and ignored: " + strings.Join(ignored, ", ") + "\n"
	}
	return text
}
