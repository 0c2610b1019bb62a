package launch

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pmr/core/internal/boot"
	"pmr/core/internal/fault"
	"pmr/core/internal/proc"
)

func init() { maps.Copy(programs, survivorPrograms) }

// listener is a rank that has been through an init, and hears of departures.
type listener struct {
	boot.Job
	boot.Arbiter
	news chan boot.Departure
	pids []int
}

func listen() listener {
	job := join()
	l := listener{Job: job, Arbiter: job.(boot.Arbiter), news: make(chan boot.Departure, job.Size())}
	for _, blob := range gather(job, strconv.Itoa(os.Getpid())+" ") {
		l.pids = append(l.pids, must(strconv.Atoi(strings.Fields(string(blob))[0])))
	}
	l.OnDeparture(func(d boot.Departure) { l.news <- d })
	return l
}

// hear prints departures. A rank must be past running by the time that it is called dead.
func (l listener) hear(count int) {
	for range count {
		d := <-l.news
		if d.Died && mayRun(l.pids[d.Rank]) {
			say("rank %d still runs", d.Rank)
		}
		say("%d %v %s", d.Rank, d.Died, d.Cause)
	}
}

// mayRun allows a process that has got SIGKILL any time to act on it.
func mayRun(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "ShdPnd:")
	var pending uint64
	_, _ = fmt.Sscanf(rest, "%x", &pending)
	process, _ := proc.Inspect(pid)
	return pending&(1<<(syscall.SIGKILL-1)) == 0 && !process.Gone()
}

func killSelf() {
	must(0, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	time.Sleep(time.Minute)
}

// holdSockets starts a child that has this process's sockets, as a forked one would.
func holdSockets() {
	files := []uintptr{0, 1, 2}
	for fd := 3; fd < 32; fd++ {
		if _, err := syscall.Getsockname(fd); err == nil {
			files = append(files, uintptr(fd))
		}
	}
	must(syscall.ForkExec(must(exec.LookPath("sleep")), []string{"sleep", "600"}, &syscall.ProcAttr{Files: files}))
}

var survivorPrograms = map[string]func(args []string){
	// Rank 1 ends in the way that the argument names. The others suspect it if there is a second.
	"mourn": func(args []string) {
		l := listen()
		if l.Rank() != 1 {
			if len(args) > 1 {
				await(args[1], "leaving")
				l.Suspect(1, "hung up")
			}
			l.hear(1)
			l.Close()
			return
		}
		if len(args) > 1 {
			defer mark(args[1], "leaving")
		}
		switch args[0] {
		case "kill":
			killSelf()
		case "fork":
			holdSockets()
			killSelf()
		case "exec":
			must(0, syscall.Exec(must(exec.LookPath("sleep")), []string{"sleep", "600"}, nil))
		case "exit":
			boot.Leave(3)
			syscall.Exit(3)
		case "close and fail":
			l.Close()
			syscall.Exit(3)
		case "close":
			l.Close()
		case "join anew":
			l.Close()
			again := join()
			mark(args[1], "leaving")
			_, _ = again.Allgather(nil, func() error { return nil })
			again.Close()
		}
	},

	// Rank 1 dies after that many rounds. The others fail in the next, and then in a new init.
	"die in init": func(args []string) {
		rounds := must(strconv.Atoi(args[0]))
		if myRank() == 1 && rounds == 0 {
			killSelf()
		}
		job := join()
		for range rounds {
			gather(job, "")
		}
		if job.Rank() == 1 {
			killSelf()
		}
		for range 2 {
			_, err := job.Allgather(nil, func() error { return nil })
			news := make(chan boot.Departure, 1)
			job.(boot.Arbiter).OnDeparture(func(d boot.Departure) { news <- d })
			_, text, _ := strings.Cut(err.Error(), ": ")
			say("%v %d %s", fault.From(err).Ranks, (<-news).Rank, text)
			job.Close()
			job = join()
		}
		job.Close()
	},

	// The arguments are how many deaths to wait for, and pairs such as 0>1 for who suspects whom.
	"quarrel": func(args []string) {
		l := listen()
		for _, pair := range args[1:] {
			if accuser, suspect, _ := strings.Cut(pair, ">"); accuser == strconv.Itoa(l.Rank()) {
				l.Suspect(must(strconv.Atoi(suspect)), "is silent")
			}
		}
		l.hear(must(strconv.Atoi(args[0])))
		l.Close()
	},

	// Rank 1 stops itself, and then rank 0 suspects it.
	"stopped suspect": func([]string) {
		l := listen()
		if l.Rank() == 1 {
			say("%d", os.Getpid())
			must(0, syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		} else {
			for state(l.pids[1]) != "T" {
				time.Sleep(2 * time.Millisecond)
			}
			l.Suspect(1, "is silent")
		}
		<-l.news
		l.Close()
	},

	// It prints as a sleeper does, and waits for that many departures.
	"vigil": func(args []string) {
		l := listen()
		say("%d %d %d", l.Rank(), os.Getpid(), os.Getppid())
		l.hear(must(strconv.Atoi(args[0])))
		l.Close()
	},
}
