package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"pmr/core/watch"
)

const (
	leastInterval = 10 * time.Millisecond
	mostTime      = time.Hour

	aboutJobs = "JOB is the process id of its launcher, or of a rank, and can be left out if you have one job on this host.\n" +
		"Under `pmr run` all ranks are shown, and under another launcher those on this host."
)

// jobCommand adds what `pmr top` and `pmr stacks` share. check judges the command's own flags.
func jobCommand(command *cobra.Command, check func() error, show func(*watch.Job) error) *cobra.Command {
	timeout, list := watch.DefaultTimeout, false
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if timeout <= 0 || timeout > mostTime {
			return errors.New("--timeout must be more than 0 and at most 1h, such as 10s")
		}
		if err := check(); err != nil {
			return err
		}
		if list {
			return printText(watch.List())
		}
		job, err := watch.Find(append(args, "")[0])
		if err != nil {
			return failed(err)
		}
		job.Timeout = timeout
		return show(job)
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&list, "list", false, "list your jobs on this host instead")
	flags.Var((*duration)(&timeout), "timeout", "give up on a rank that has not answered in this `TIME`")
	return command
}

func printText(text string, err error) error {
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	return failed(err)
}

func topCommand() *cobra.Command {
	interval, tables := time.Second, 0
	command := &cobra.Command{
		Use:   "top [JOB]",
		Short: "Show each rank's rates and waiting share while a job runs",
		Long: "Show for each rank how much of its time it waits, and how many messages and bytes it sends each second.\n" +
			"A terminal is refreshed, and anything else gets one plain table after another.\n" + aboutJobs,
		Example: "  pmr top\n  pmr top 4242 --interval 10s --count 6 > rates.txt",
	}
	command.Flags().VarP((*duration)(&interval), "interval", "i", "measure over this `TIME`")
	command.Flags().VarP((*count)(&tables), "count", "n", "stop after `N` tables, and not when the job ends")
	return jobCommand(command, func() error {
		if interval < leastInterval || interval > mostTime {
			return errors.New("--interval must be from 10ms to 1h, such as 2s")
		}
		return nil
	}, func(job *watch.Job) error { return failed(job.Top(os.Stdout, interval, tables)) })
}

func stacksCommand() *cobra.Command {
	all := false
	command := &cobra.Command{
		Use:   "stacks [JOB]",
		Short: "Show what each rank of a running job waits for, and name a deadlock",
		Long: "Show what each rank waits for and from whom, and name a cycle of waits or the rank that they lead to.\n" +
			"The job needs no flag for this, and goes on as it was.\n" + aboutJobs,
		Example: "  pmr stacks\n  pmr stacks 4242 --all",
	}
	command.Flags().BoolVar(&all, "all", false, "show each of many ranks that differ only in whom they wait for")
	return jobCommand(command, func() error { return nil }, func(job *watch.Job) error { return printText(job.Stacks(all)) })
}
