package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pmr/core/internal/words"
	"pmr/core/profile"
	"pmr/core/records"
	"pmr/core/report"
)

// pageFlag is --html, whose file may follow it as a word of its own, or be left out.
type pageFlag struct {
	flags *pflag.FlagSet
	given bool
	path  string
	next  int // the index of the argument after the flag
}

// noPage is what pflag passes for a bare --html, and shows in the help.
const noPage = "PAGE"

func (f *pageFlag) Type() string   { return "" }
func (f *pageFlag) String() string { return "" }

func (f *pageFlag) Set(path string) error {
	f.given, f.path, f.next = true, path, f.flags.NArg()
	return nil
}

// split tells the profile from the page.
func (f *pageFlag) split(args []string) (profile, page string, err error) {
	switch {
	case len(args) == 2 && f.path == noPage && f.next < 2:
		return args[1-f.next], args[f.next], nil
	case len(args) != 1:
		return "", "", errors.New("give one profile, as `pmr run --profile FILE` writes it")
	case f.path == noPage:
		name := filepath.Clean(args[0]) // a shell completes a folder with a slash
		return args[0], strings.TrimSuffix(name, filepath.Ext(name)) + ".html", nil
	case f.given && f.path == "":
		return "", "", errors.New("--html= needs a file's name, or - for the standard output")
	}
	return args[0], f.path, nil
}

func reportCommand() *cobra.Command {
	var top int
	var html pageFlag
	var json string
	var timeline traceFlags
	command := &cobra.Command{
		Use:   "report FILE [--html [PAGE]]",
		Short: "Show where a profiled job spent its time, and which rank the others wait for",
		Long: "Read the profile that `pmr run --profile FILE` wrote, and print the rank that the others wait for,\n" +
			"the top call sites, their spread over the ranks, windows, traffic and flow-control pauses.\n" +
			"FILE may also be the folder of records that a job under another launcher left, with PMR_TOOLS=profile.",
		Example: "  pmr report solver.json\n  pmr report solver.json --html solver.html --top 50",
		RunE: func(command *cobra.Command, args []string) error {
			path, page, err := html.split(args)
			if err != nil {
				return err
			}
			if top < 0 {
				return fmt.Errorf("--top takes a number of rows, or 0 for all, not %d", top)
			}
			if traced, err := timeline.given(); err != nil {
				return err
			} else if traced {
				notice, err := timeline.convert(path)
				if err == nil {
					fmt.Fprintf(os.Stderr, "%s: %s\n", command.CommandPath(), notice)
				}
				return failed(err)
			}
			profile, err := loadProfile(path)
			switch {
			case err != nil:
			case command.Flags().Changed("json"):
				err = writeFile(json, profile.Write)
			case page == "":
				_, err = os.Stdout.WriteString(profile.Text(top))
			case page == "-":
				_, err = os.Stdout.WriteString(profile.Page(top))
			default:
				if err = writePage(page, profile.Page(top)); err == nil {
					fmt.Fprintf(os.Stderr, "%s: wrote %s\n", command.CommandPath(), words.Plain(page))
				}
			}
			return failed(err)
		},
	}
	html.flags = command.Flags()
	html.flags.IntVar(&top, "top", report.DefaultTop, "show `N` rows in each table; 0 shows all")
	html.flags.VarPF(&html, "html", "", "write one self-contained page with charts instead; - is the standard output").NoOptDefVal = noPage
	html.flags.StringVar(&json, "json", "", "write the profile itself to this `FILE` instead, as from a folder of records")
	timeline.declare(html.flags, "write the timeline of a folder of records to this `FILE` instead, for Perfetto")
	command.MarkFlagsMutuallyExclusive("html", "json", "trace")
	return command
}

func loadProfile(path string) (*report.Profile, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return profile.FromFolder(path)
	}
	return report.Load(path)
}

func writeFile(path string, write func(io.Writer) error) error {
	output, err := records.NewOutput(path)
	if err != nil {
		return err
	}
	return output.Replace(write)
}

func writePage(path, page string) error {
	// As with `--html *.json`. A page can be made again, but a profile may have taken days.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if _, err := report.Load(path); err == nil {
			return fmt.Errorf("%s is a profile, which the page would replace; give --html another name", path)
		}
	}
	return writeFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, page)
		return err
	})
}
