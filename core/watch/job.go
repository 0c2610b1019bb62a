// Package watch is `pmr top` and `pmr stacks`: it finds a running job, asks its ranks, and words their answers.
package watch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"pmr/core/internal/live"
	"pmr/core/internal/proc"
	"pmr/core/internal/words"
)

const (
	// DefaultTimeout is how long a rank may take to answer.
	DefaultTimeout = 3 * time.Second
	// launcherTime is what a launcher gets beyond its ranks' time.
	launcherTime = 5 * time.Second
	// mostAsked bounds the connections to ranks that are open at once.
	mostAsked = 512
	// commandWidth keeps a job's title within a line or two.
	commandWidth = 100
)

var errEnded = errors.New("the job has ended")

// Job is one of this user's, on this host.
type Job struct {
	// ID is the number of its launcher's process. If that runs several jobs, a dot and a count follow.
	ID string
	// Timeout is how long a rank may take to answer.
	Timeout time.Duration

	launcher int
	whole    *live.Address // of `pmr run`; with none, only the ranks on this host can be asked
	ranks    []live.Address
	command  string
}

// jobsOf groups addresses. It passes over those that only a forked child keeps.
func jobsOf(addresses []live.Address) (jobs []*Job) {
	wholes, ranks := map[int][]live.Address{}, map[int][]live.Address{}
	for _, a := range addresses {
		switch {
		case a.User != os.Geteuid() || unix.Kill(a.PID, 0) != nil:
		case a.Rank == live.WholeJob:
			wholes[a.Launcher] = append(wholes[a.Launcher], a)
		case a.Rank >= 0:
			ranks[a.Launcher] = append(ranks[a.Launcher], a)
		}
	}
	launchers := slices.Concat(slices.Collect(maps.Keys(wholes)), slices.Collect(maps.Keys(ranks)))
	slices.Sort(launchers)
	for _, launcher := range slices.Compact(launchers) {
		job := Job{ID: strconv.Itoa(launcher), Timeout: DefaultTimeout, launcher: launcher, ranks: ranks[launcher]}
		if len(wholes[launcher]) == 0 {
			jobs = append(jobs, &job)
		}
		for _, whole := range wholes[launcher] {
			own := job
			if own.whole = &whole; len(wholes[launcher]) > 1 {
				own.ID, own.ranks = fmt.Sprint(launcher, ".", whole.Serial), nil
			}
			jobs = append(jobs, &own)
		}
	}
	return jobs
}

// involves reports whether a process is one of the job's ranks, or has started them.
func (j *Job) involves(pid int) bool {
	if pid == j.launcher || slices.ContainsFunc(j.ranks, func(a live.Address) bool { return a.PID == pid }) {
		return true
	}
	return slices.ContainsFunc(proc.Process{PID: j.launcher}.Ancestors(), func(p proc.Process) bool { return p.PID == pid })
}

// Command is that of `pmr run`, or else that of a rank.
func (j *Job) Command() string {
	if j.command == "" {
		pid := j.launcher
		if j.whole == nil {
			pid = j.ranks[0].PID
		}
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it has ended
		arguments := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		arguments[0] = arguments[0][strings.LastIndexByte(arguments[0], '/')+1:] // an environment's folder would fill the line
		j.command = words.Shorten(words.Plain(shellquote.Join(arguments...)), commandWidth)
	}
	return j.command
}

// List returns a table of this user's jobs. Like Find, it asks none of them anything.
func List() (string, error) {
	addresses, err := live.Addresses()
	return list(jobsOf(addresses)), err
}

func list(jobs []*Job) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "JOB\tCOMMAND") // a Builder takes all
	for _, job := range jobs {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", job.ID, job.Command())
	}
	_ = table.Flush()
	return out.String()
}

// Find returns the job with an id, or with a process of that number; for "", the user's only job.
func Find(id string) (*Job, error) {
	addresses, err := live.Addresses()
	if err != nil {
		return nil, err
	}
	jobs := jobsOf(addresses)
	pid, _ := strconv.Atoi(id)
	if exact := slices.IndexFunc(jobs, func(j *Job) bool { return j.ID == id }); exact >= 0 {
		return jobs[exact], nil
	}
	if id != "" {
		jobs = slices.DeleteFunc(jobs, func(j *Job) bool { return pid <= 0 || !j.involves(pid) })
	}
	switch {
	case len(jobs) == 1:
		return jobs[0], nil
	case len(jobs) > 1:
		return nil, fmt.Errorf("%d jobs are running; give the id of one\n%s", len(jobs), strings.TrimSpace(list(jobs)))
	case id == "":
		return nil, errors.New("you have no job running on this host; ask on the host of its `pmr run`, or under another launcher on a host of its ranks")
	case slices.ContainsFunc(addresses, func(a live.Address) bool { return a.User != os.Geteuid() && (a.Launcher == pid || a.PID == pid) }):
		return nil, fmt.Errorf("job %d belongs to another user, and only that one can ask it", pid)
	}
	return nil, fmt.Errorf("you have no job %q on this host; --list shows those that are running", id)
}

// ask returns an entry for each rank, in order.
func (j *Job) ask(question live.Question) (ranks []live.Rank, err error) {
	question.Patience = j.Timeout
	j.Command() // while it is there
	_, launcher := proc.Inspect(j.launcher)
	if j.whole == nil || launcher.Stopped && len(j.ranks) > 0 {
		ranks, err = j.askRanks(question)
	} else if launcher.Stopped {
		err = fmt.Errorf("the launcher of job %s is stopped; continue it, with fg or kill -CONT %d", j.ID, j.launcher)
	} else {
		ranks, err = j.askLauncher(question)
	}
	here, _ := os.Hostname() // it is only shown
	for i := range ranks {
		if ranks[i].State != live.Unseen {
			ranks[i].Host = words.Plain(cmp.Or(ranks[i].Host, here))
		}
	}
	return ranks, err
}

func (j *Job) askLauncher(question live.Question) ([]live.Rank, error) {
	snapshot, err := j.whole.Ask(question, question.Patience+launcherTime)
	switch {
	case len(snapshot.Ranks) > 0 && err == nil:
		return snapshot.Ranks, nil
	case err == nil || live.HasLeft(err):
		return nil, errEnded
	}
	return nil, fmt.Errorf("the launcher of job %s does not answer: %w", j.ID, err)
}

// askRanks looks for them anew, since each shows only from its init on.
func (j *Job) askRanks(question live.Question) ([]live.Rank, error) {
	addresses, err := live.Addresses()
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(jobsOf(addresses), func(other *Job) bool { return other.launcher != j.launcher })
	if len(jobs) == 0 || len(jobs[0].ranks) == 0 {
		return nil, errEnded
	}
	addresses = jobs[0].ranks
	answers, sizes := make([]live.Rank, len(addresses)), make([]int, len(addresses))
	var asking sync.WaitGroup
	turns := make(chan struct{}, mostAsked)
	for i, address := range addresses {
		turns <- struct{}{}
		asking.Go(func() {
			answers[i], sizes[i] = address.AskRank(question)
			sizes[i] = max(sizes[i], address.Rank+1)
			<-turns
		})
	}
	asking.Wait()
	ranks := make([]live.Rank, slices.Max(sizes))
	for number := range ranks {
		ranks[number].Number = number
	}
	for _, answer := range answers {
		ranks[answer.Number] = answer
	}
	return ranks, nil
}

// title is the first line of either command's output.
func (j *Job) title(ranks []live.Rank) string {
	hosts, seen := map[string]bool{}, 0
	for _, rank := range ranks {
		if rank.State != live.Unseen {
			hosts[rank.Host] = true
			seen++
		}
	}
	extent := words.Counted(len(ranks), "rank")
	if seen < len(ranks) {
		extent = fmt.Sprintf("%d of %s", seen, extent)
	} else if len(hosts) > 1 {
		extent += " on " + words.Counted(len(hosts), "host")
	}
	return fmt.Sprintf("job %s, %s: %s", j.ID, extent, j.Command())
}
