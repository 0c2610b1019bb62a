package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"pmr/core/launch"
	"pmr/core/launch/hosts"
)

// jobRequest is written by pmr/_options.py.
type jobRequest struct {
	Version string
	Pmr     systemText // the command, for the agents

	Command, Environ []systemText
	Title, Export    []string

	Profile, Trace systemText
	TraceLimit     int64

	Ranks, RanksPerHost int
	Hosts               []string
	Hostfiles           []systemText
	Order               hosts.Order
	SSHCommand          []systemText

	CPUs        []int
	CPUsPerRank int
	Unbound     bool

	Survive                 bool
	KillAfter, StartTimeout time.Duration
}

// verdict is the last packet of a job. Its Status is 0 after a success.
type verdict struct {
	launch.Failure
	Ranks int
}

var setVersion sync.Once

// Start starts a job, and returns at once. It keeps copies of the two descriptors: rank 0's stdin,
// and the socket of a caller.
func Start(request string, task, socket int) error {
	var r jobRequest
	if err := json.Unmarshal([]byte(request), &r); err != nil {
		return err
	}
	setVersion.Do(func() { launch.Version = r.Version })
	input, err := duplicate(task)
	if err != nil {
		return err
	}
	c, err := newCaller(socket)
	if err != nil {
		_ = input.Close()
		return err
	}
	go func() {
		ending := r.run(input, c)
		_ = input.Close()
		text, _ := json.Marshal(ending) // it holds only numbers and a string
		c.finish(text)
	}()
	return nil
}

func (r jobRequest) run(stdin *os.File, c *caller) verdict {
	options := launch.Options{
		Command: texts(r.Command), Environ: texts(r.Environ), Title: r.Title, Export: r.Export,
		SSHCommand: texts(r.SSHCommand), RemotePmr: string(r.Pmr), StartTimeout: r.StartTimeout,
		CPUs: r.CPUs, CPUsPerRank: r.CPUsPerRank, Unbound: r.Unbound, Survive: r.Survive, KillAfter: r.KillAfter,
		Stdin: stdin, Stdout: c.channel(stdoutChannel), Stderr: c.channel(stderrChannel), Signals: c.signals,
		Reply: func(rank int) io.WriteCloser { return c.channel(rank) },
	}
	err := r.place(&options)
	if err == nil {
		err = options.Record(launch.Outputs{Profile: r.Profile.optional(), Trace: r.Trace.optional(), TraceLimit: r.TraceLimit})
	}
	if err == nil {
		err = launch.Run(options)
	}
	ending := verdict{Ranks: options.Ranks}
	if failure, ok := errors.AsType[*launch.Failure](err); ok {
		ending.Failure = *failure
	} else if err != nil {
		ending.Failure = launch.Failure{Rank: launch.NoRank, Status: launch.StatusUsage, Message: err.Error()}
	}
	return ending
}

func (r jobRequest) place(options *launch.Options) error {
	request := hosts.Request{
		Lists: r.Hosts, Files: texts(r.Hostfiles), Ranks: r.Ranks, RanksPerHost: r.RanksPerHost, Order: r.Order,
		SSH: options.SSHCommand != nil, Environ: options.Environ,
	}
	request.Hostname, _ = os.Hostname() // without it, this host is reached as any other is
	plan, err := request.Plan()
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		_, _ = fmt.Fprintln(options.Stderr, "pmr.run: warning:", warning)
	}
	options.Follow(plan)
	return nil
}
