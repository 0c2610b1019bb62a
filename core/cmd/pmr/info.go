package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"pmr/core/internal/boot/pmix"
	"pmr/core/internal/control/gate"
	"pmr/core/internal/fault"
	"pmr/core/internal/proc"
	"pmr/core/internal/provider/ofi"
	"pmr/core/internal/provider/verbs"
	"pmr/core/internal/settings"
	"pmr/core/internal/topology"
)

func infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info",
		Short: "Show the version, what works on this host, and every setting",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			chosen, badSetting := settings.Load(os.Environ())
			if badSetting != nil {
				chosen = settings.Defaults()
			}
			switches, badFile := describeTopology(chosen.Topology)
			providers, unusable := describeProviders(chosen)
			launchers, badLibrary := describeLaunchers(chosen)
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprint(table, describeInstallation(), providers, launchers, describeHost(), switches,
				describeSettings(os.Environ()))
			return failed(errors.Join(table.Flush(), badSetting, badFile, unusable, badLibrary))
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

// row is a table's line on something that works for a use, or does not for a cause.
func row(name, use string, cause error) string {
	if cause != nil {
		return "  " + name + "\tno\t" + cause.Error() + "\n"
	}
	return "  " + name + "\tyes\t" + use + "\n"
}

// describeProviders also returns an error for a setting that does not fit this host.
func describeProviders(chosen settings.Settings) (string, error) {
	describers := map[string]func(settings.Settings) (string, error){
		"shm":   func(settings.Settings) (string, error) { return "ranks on this host", probeMemfd() },
		"verbs": verbs.Describe,
		"ofi":   ofi.Describe,
		"tcp":   describeTCP,
		"mpi": func(settings.Settings) (string, error) {
			return "in a program that joins through its own MPI, by pmr_comm_from_mpi or pmr.from_mpi4py", nil
		},
	}
	text := "\nProviders\n" + row("self", "a rank to itself", nil) + row("null", "the null rank", nil)
	var wrong, refusals []error
	for _, name := range settings.Defaults().Providers {
		use, err := describers[name](chosen)
		text += row(name, use, err)
		if fault.Of(err) == fault.Setting && !slices.ContainsFunc(wrong, func(seen error) bool { return seen.Error() == err.Error() }) {
			wrong = append(wrong, err)
		}
		if err != nil && slices.Contains(chosen.Providers, name) {
			refusals = append(refusals, err)
		}
	}
	if len(wrong) == 0 && len(refusals) == len(chosen.Providers) {
		wrong = append(wrong, fmt.Errorf("%s allows no provider that works here: %w", chosen.ChosenBy, errors.Join(refusals...)))
	}
	if chosen.ChosenBy != "" {
		text += fmt.Sprintf("  %s allows only %s between distinct ranks\n", chosen.ChosenBy, strings.Join(chosen.Providers, " and "))
	}
	return text, errors.Join(wrong...)
}

// describeTCP lists the addresses that a job across hosts would listen on.
func describeTCP(chosen settings.Settings) (string, error) {
	locals, err := gate.Ranked(chosen.TCPInterface, true)
	var addresses []string
	for _, local := range locals {
		addresses = append(addresses, local.Interface+" "+local.Prefix.Addr().String())
	}
	return strings.Join(addresses, ", "), err
}

// describeLaunchers also returns an error for a setting that names an unusable libpmix.
func describeLaunchers(chosen settings.Settings) (string, error) {
	const pmixUsers = "Open MPI's mpirun, srun --mpi=pmix"
	library, err := pmix.Load(os.Environ(), chosen.PMIxLibrary, proc.Process{})
	text := "\nLaunchers\n" + row("PMI-1", "MPICH's mpiexec, srun --mpi=pmi2", nil)
	if err != nil {
		text += row("PMIx", "", fmt.Errorf("for %s: %w", pmixUsers, err))
	} else {
		text += row("PMIx", fmt.Sprintf("%s; %s in %s", pmixUsers, library.Version, library.Path), nil)
	}
	if fault.Of(err) != fault.Setting {
		err = nil
	}
	return text, err
}

func describeHost() string {
	return "\nThis host\n" +
		row("memfd", "shared memory that leaves no file", probeMemfd()) +
		row("Cross-Memory Attach", "large messages in one copy", probeCMA()) +
		row("AVX2", "vector kernels for reductions", probeAVX2())
}

func describeTopology(path string) (string, error) {
	file, err := topology.Load(path)
	if file == nil {
		return "", err
	}
	name, err := os.Hostname()
	if err != nil {
		return "", err
	}
	text := "\nTopology of " + name + "\n"
	if !file.Lists(name) {
		return text + "  the file does not list this host\n", nil
	}
	site := file.Site(name, 0)
	for _, port := range slices.Sorted(maps.Keys(site.Switches)) {
		text += "  " + port + "\tis on " + site.Switches[port] + "\n"
	}
	if doubt := site.Doubt(topology.PresentPorts()); doubt != "" {
		text += "  warning: " + doubt + "\n"
	}
	return text, nil
}

func describeSettings(environ []string) string {
	text := "\nSettings\n  name\tvalue\tdefault\taccepts\tmeaning\n"
	for _, declared := range settings.Declarations {
		value, err := declared.Value(environ)
		if err != nil {
			value = fmt.Sprintf("%q (invalid)", settings.Lookup(environ, declared.Name))
		} else if !strconv.CanBackquote(value) || strings.ContainsAny(value, " \t") {
			value = strconv.Quote(value)
		}
		text += fmt.Sprintf("  %s\t%s\t%s\t%s\t%s\n", declared.Name, value, declared.Default, declared.Accepts, declared.Help)
	}
	ignored := settings.Ignored(environ)
	for i, name := range ignored {
		ignored[i], _ = settings.Hint(name)
	}
	if len(ignored) > 0 {
		text += "\nNot pmr's, and ignored: " + strings.Join(ignored, ", ") + "\n"
	}
	return text
}
