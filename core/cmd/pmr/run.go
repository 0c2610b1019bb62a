package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"pmr/core/launch"
	"pmr/core/launch/hosts"
	"pmr/core/launch/mpir"
)

// runFlags is what the command line of `pmr run` says.
type runFlags struct {
	options launch.Options
	request hosts.Request
	bind    string
	exports []string
	debug   rankList
	dryRun  bool
	profile string
	trace   traceFlags
}

func runCommand() *cobra.Command {
	f := runFlags{
		options: launch.Options{StartTimeout: launch.DefaultStartTimeout, KillAfter: launch.DefaultKillAfter},
		request: hosts.Request{Order: hosts.Block},
	}
	command := &cobra.Command{
		Use:   "run [-n N] [flags] PROGRAM [ARGS...]",
		Short: "Start a job on this host, on a list of hosts, or in a batch job's allocation",
		Long: "Start N copies of PROGRAM as the ranks of one job. Flags after PROGRAM are its own.\n" +
			"With a host list, or in an allocation of Slurm, PBS or LSF, N defaults to all the slots.\n" +
			"The exit status is that of the first rank to fail, or 128 plus the signal that killed it.\n" +
			"With --survive the job goes on without a rank that fails. It then succeeds if some rank exits with 0\n" +
			"and none exits with another status; ranks that are killed, or lost with their host, do not count.",
		Example: "  pmr run -n 4 python solver.py --size 512\n  pmr run -n 2 --cpus-per-rank 8 ./hybrid\n" +
			"  pmr run --hosts a:4,b:4 -x OMP_NUM_THREADS=1 ./solver\n  pmr run --hostfile hosts --dry-run",
		RunE: f.run,
	}
	command.SetFlagErrorFunc(explainHabit)
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.VarP((*count)(&f.request.Ranks), "ranks", "n", "start `N` ranks")
	flags.StringArrayVar(&f.request.Lists, "hosts", nil, "run on this `LIST` of hosts and their slots, such as a,b:4,n[01-04]:2")
	flags.StringArrayVar(&f.request.Files, "hostfile", nil, "run on the hosts in this `FILE`, in the format of Open MPI, MPICH, PBS or LSF")
	flags.Var((*count)(&f.request.RanksPerHost), "ranks-per-host", "put `N` ranks on each host, whatever its slots")
	flags.Var((*order)(&f.request.Order), "map-by", "fill each host before the next, or deal the ranks out: `block|round-robin`")
	flags.BoolVar(&f.options.Survive, "survive", false, "go on when a rank dies or a host is lost, and tell the other ranks")
	flags.StringVar(&f.profile, "profile", "", "write where the ranks spend their time to `FILE`, for pmr report")
	f.trace.declare(flags, "write a timeline of the ranks' calls to `FILE`, for Perfetto")
	flags.Var(&f.debug, "debug", "hold these `RANKS`, such as 0 or 1,4-7 or all, until gdb attaches, and print the commands for that")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print where the ranks would run, and start nothing")
	flags.StringArrayVarP(&f.exports, "export", "x", nil, "pass the variable `NAME` to the ranks on other hosts; NAME=VALUE also sets it")
	flags.Var((*commandLine)(&f.options.SSHCommand), "ssh-command", "reach other hosts with this `COMMAND`, instead of ssh or srun")
	flags.Var((*programPath)(&f.options.RemotePmr), "remote-pmr", "the `PATH` of pmr on other hosts, if it is not the same as here")
	flags.Var((*duration)(&f.options.StartTimeout), "start-timeout", "give up on a host that has not answered in this `TIME`")
	flags.Var((*count)(&f.options.CPUsPerRank), "cpus-per-rank", "bind each rank to `N` CPUs, instead of an even share of the cores")
	flags.StringVar(&f.bind, "bind", "cores", "divide the cores among the ranks if there are enough, or not: `cores|none`")
	flags.Var((*duration)(&f.options.KillAfter), "kill-after", "kill the ranks that outlast a signal to end, or a wrapper its dead program, by this `TIME`")
	return command
}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	options, request := f.options, f.request
	switch {
	case f.bind != "cores" && f.bind != "none":
		return fmt.Errorf("--bind takes cores or none, not %q", f.bind)
	case options.StartTimeout <= 0:
		return errors.New("--start-timeout must be more than 0, such as 30s")
	}
	var err error
	if options.Environ, options.Export, err = export(os.Environ(), f.exports); err != nil {
		return err
	}
	request.Environ, request.SSH = os.Environ(), options.SSHCommand != nil
	request.Hostname, _ = os.Hostname() // without it, this host is reached as any other is
	plan, err := request.Plan()
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", command.CommandPath(), warning)
	}
	options.Command, options.Unbound = args, f.bind == "none"
	options.Follow(plan)
	outputs := launch.Outputs{TraceLimit: int64(f.trace.limit)}
	if command.Flags().Changed("profile") {
		outputs.Profile = &f.profile
	}
	if command.Flags().Changed("trace") {
		outputs.Trace = &f.trace.path
	}
	if err := cmp.Or(checkOutput("--profile", f.profile, args), checkOutput("--trace", f.trace.path, args)); err != nil {
		return err
	}
	if err := options.Record(outputs); err != nil {
		return err
	}
	if options.Debug, err = f.debug.within(plan.Ranks); err != nil {
		return fmt.Errorf("--debug: %w", err)
	}
	if f.dryRun {
		if err := options.Check(); err != nil {
			return err
		}
		_, err := os.Stdout.WriteString(describe(plan, request.Order, options))
		return failed(err)
	}
	options.Debugger = mpir.New(options.Ranks)
	signals := catchSignals()
	defer signal.Stop(signals)
	options.Stdin, options.Stdout, options.Stderr, options.Signals = os.Stdin, os.Stdout, os.Stderr, signals
	return launch.Run(options)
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
