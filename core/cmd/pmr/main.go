// Command pmr starts jobs, measures them, and tells how pmr is installed and set.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"pmr/core/internal/words"
	"pmr/core/launch"
)

// version is PMR_VERSION of pmr.h, which the build passes to the linker.
var version = "unknown"

func main() {
	launch.Version = version
	root := &cobra.Command{
		Use:               "pmr",
		Short:             "pmr: pico message passing",
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.SetVersionTemplate("pmr {{.Version}}\n")
	root.AddCommand(runCommand(), infoCommand(), configCommand(), benchCommand(), reportCommand(), topCommand(), stacksCommand(), agentCommand())

	command, err := root.ExecuteC()
	if err == nil {
		return
	}
	message := fmt.Sprintf("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), command.CommandPath())
	if command == root {
		message += " To start a job, write `pmr run -n 4 PROGRAM`."
	}
	status := launch.StatusUsage
	if failure, ok := errors.AsType[*launch.Failure](err); ok {
		message, status = failure.Message, failure.Status
	}
	if message != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", command.CommandPath(), words.PlainLines(message))
	}
	os.Exit(status)
}

// failed marks an error that is not one of usage.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return &launch.Failure{Rank: launch.NoRank, Status: launch.StatusFailed, Message: err.Error()}
}
