package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"pmr/core/launch"
)

func runCommand() *cobra.Command {
	options := launch.Options{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	var bind string
	command := &cobra.Command{
		Use:   "run -n N [flags] PROGRAM [ARGS...]",
		Short: "Start a job of N ranks on this host",
		Long: "Start N copies of PROGRAM as the ranks of one job. Flags after PROGRAM are its own.\n" +
			"The exit status is that of the first rank to fail, or 128 plus the signal that killed it.",
		Example: "  pmr run -n 4 python solver.py --size 512\n  pmr run -n 2 --cpus-per-rank 8 ./hybrid",
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case options.Ranks == 0:
				return errors.New("give the number of ranks before the program, as in `pmr run -n 4 PROGRAM`")
			case bind != "cores" && bind != "none":
				return fmt.Errorf("--bind takes cores or none, not %q", bind)
			}
			options.Command, options.Environ, options.Unbound = args, os.Environ(), bind == "none"
			signals := catchSignals()
			defer signal.Stop(signals)
			options.Signals = signals
			return launch.Run(options)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.VarP((*count)(&options.Ranks), "ranks", "n", "start `N` ranks")
	flags.Var((*count)(&options.CPUsPerRank), "cpus-per-rank", "bind each rank to `N` CPUs, instead of an even share of the cores")
	flags.StringVar(&bind, "bind", "cores", "divide the cores among the ranks if there are enough, or not: `cores|none`")
	flags.DurationVar(&options.KillAfter, "kill-after", launch.DefaultKillAfter, "after a signal to end, kill the ranks that outlast this `TIME`")
	return command
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGXCPU,
		unix.SIGTSTP, unix.SIGCONT)
	if !signal.Ignored(unix.SIGHUP) { // under nohup, the ranks ignore it too
		signal.Notify(signals, unix.SIGHUP)
	}
	// A closed stdout is then an error from the write, and the ranks get to end in good order.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return signals
}

// count is a flag's positive number. It is always decimal: `seq -w` writes ten as 010.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "number" }

func (c *count) Set(text string) error {
	number, err := strconv.Atoi(text)
	switch {
	case text == "p":
		return errors.New("write -n where mpirun has -np")
	case errors.Is(err, strconv.ErrRange):
		return errors.New("out of range")
	case err != nil || number < 1:
		return errors.New("expected a whole number, 1 or more")
	}
	*c = count(number)
	return nil
}
