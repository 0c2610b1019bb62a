package launch

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const killed = "was killed by signal 9 (SIGKILL)"

func surviving(ranks int, names string, command []string) Options {
	options := spread(ranks, names, command)
	options.Survive = true
	return options
}

// expectNotices is expect for a job whose launcher has said something.
func (r *running) expectNotices(failure Failure, notices string, lines ...string) {
	r.Helper()
	slices.Sort(lines)
	if got := r.wait(); got != failure || !slices.Equal(r.stdout.lines(), lines) || r.stderr.String() != notices {
		r.Errorf("got  %#v, %q and %q\nwant %#v, %q and %q", got, r.stdout.lines(), &r.stderr, failure, lines, notices)
	}
}

func TestEveryRankHearsOfADeath(t *testing.T) {
	t.Parallel()
	const exited, vanished = "exited with status 3", "ended without finalize"
	for _, test := range []struct {
		command []string
		cause   string
		status  int
	}{
		{program("mourn", "kill"), killed, 0},
		{program("mourn", "fork"), killed, 0},
		{program("mourn", "exec"), "hung up without finalize, as an exec does, and was killed", 0},
		{program("mourn", "exit"), exited, 3},
		{program("mourn", "close and fail"), exited, 3},
		{wrapped(`exec 2>&-; "$0" rank mourn kill; exit $?`), vanished, 0},
		{wrapped(`exec 2>&-; "$0" rank mourn fork || sleep 600`), vanished, 0},
		{wrapped(`"$0" rank mourn exit || sleep 600`), exited, 3},
	} {
		for names, name := range map[string]string{"here": "rank 1 ", "a b here": "rank 1 on b "} {
			var failure Failure
			if test.status != 0 {
				failure = Failure{1, test.status, "the job has failed, since " + name + test.cause}
			}
			options := surviving(3, names, test.command)
			options.KillAfter = 50 * time.Millisecond
			begin(t, options).expectNotices(failure, "pmr run: "+name+test.cause+"\n", times(2, "1 true "+test.cause)...)
		}
	}
}

func TestADeathUnderAWrapperConcernsOnlyItsOwnInit(t *testing.T) {
	begin(t, spread(2, "a here", wrapped(`exec 2>&-; "$0" rank mourn kill; "$0" rank mourn close "$1"`, t.TempDir()))).
		expect(Failure{}, "1 true ended without finalize", "1 false has ended")
}

func TestADeadRankCannotJoinAgain(t *testing.T) {
	job := begin(t, surviving(2, "here", wrapped(`exec 2>&-; "$0" rank mourn kill && { touch "$1/heard"; exit; }
		until [ -e "$1/heard" ]; do sleep 0.01; done; "$0" rank place`, t.TempDir())), func(j *job) { j.options.KillAfter = time.Minute })
	job.expectNotices(Failure{}, "pmr run: rank 1 ended without finalize\n",
		"1 true ended without finalize", "rank 1: this rank has died, and cannot join the job again")
}

func TestADeathThatWasSurvivedIsNotTheCauseOfALaterEnd(t *testing.T) {
	const script = `exec 2>&-; "$0" rank mourn kill || { echo waits; exec sleep 600; }`
	job := begin(t, surviving(2, "here", wrapped(script)), func(j *job) { j.options.KillAfter = time.Minute })
	job.awaitLines(2)
	job.signals <- syscall.SIGTERM
	if failed := job.wait(); failed.Rank == 1 {
		t.Errorf("got %#v", failed)
	}
}

func TestADeathInInitIsNamed(t *testing.T) {
	for _, rounds := range []string{"0", "1"} {
		begin(t, surviving(3, "here a", program("die in init", rounds))).expectNotices(Failure{}, "pmr run: rank 1 on a "+killed+"\n",
			times(4, "[1] 1 rank 1 "+killed+" before init was complete; init needs every rank, also with --survive")...)
	}
}

func TestAJobWithNoSurvivorFails(t *testing.T) {
	begin(t, surviving(1, "here", wrapped("kill -KILL $$"))).expectNotices(Failure{0, 137, "no rank survived"}, "pmr run: rank 0 "+killed+"\n")
}

func TestASuspectThatHasLeftIsNotDead(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"close", "exit with 0", "join anew"} {
		for _, survive := range []bool{false, true} {
			options := spread(3, "here a", program("mourn", way, t.TempDir()))
			options.Survive = survive
			begin(t, options, func(j *job) { j.hearingTime = time.Hour }).expect(Failure{}, times(2, "1 false has ended")...)
		}
	}
}

func TestOneOfTwoThatQuarrelIsEnded(t *testing.T) {
	t.Parallel()
	const cause = "was ended by the launcher: rank 0 on here cannot reach rank 1 on a, which is silent"
	begin(t, surviving(3, "here a b", program("quarrel", "1", "0>1"))).
		expectNotices(Failure{}, "pmr run: rank 1 on a "+cause+"\n", times(2, "1 true "+cause)...)

	if failed := begin(t, spread(2, "here a", program("quarrel", "1", "0>1"))).wait(); failed != (Failure{1, 1, "rank 1 on a " + cause}) {
		t.Errorf("without Survive: %#v", failed)
	}

	job := begin(t, surviving(2, "a b", program("quarrel", "1", "0>1", "1>0")))
	if failed := job.wait(); failed != (Failure{}) || len(job.stdout.lines()) != 1 || len(job.stderr.lines()) != 1 {
		t.Errorf("when each accuses the other: %#v, %q and %q", failed, &job.stdout, &job.stderr)
	}
}

func TestAStoppedSuspectIsWaitedFor(t *testing.T) {
	t.Parallel()
	job := begin(t, surviving(2, "here", program("stopped suspect")), func(j *job) { j.hearingTime = 0 })
	pid := must(strconv.Atoi(job.awaitLines(1)[0]))
	const notice = "pmr run: rank 0 cannot reach rank 1, which is stopped, and waits for it\n"
	eventually(t, "the launcher says why", func() bool { return job.stderr.String() != "" })
	time.Sleep(300 * time.Millisecond)
	if job.stderr.String() != notice || state(pid) != "T" {
		t.Errorf("its state is %q after %q", state(pid), &job.stderr)
	}
	_ = syscall.Kill(pid, syscall.SIGCONT)
	if failed := job.wait(); failed != (Failure{}) {
		t.Errorf("got %#v", failed)
	}
}

// A stopped agent cannot kill its ranks itself, and they are gone all the same.
func TestAJobOutlivesAHost(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			job := begin(t, surviving(5, "a b here", program("vigil", "2")), func(j *job) { j.patience = 5 * time.Second })
			must(0, syscall.Kill(job.awaitSleepers(5)[1].agent, signal))
			failed, said := job.wait(), job.stderr.String()
			heard := slices.DeleteFunc(job.stdout.lines(), func(line string) bool { return strings.Trim(line, "0123456789 ") == "" })
			if failed != (Failure{}) || !strings.HasPrefix(said, "pmr run: lost host b: ") || !strings.HasSuffix(said, "\nranks 1 and 4 were lost with it\n") ||
				!slices.Equal(heard, append(times(3, "1 true was lost with its host b"), times(3, "4 true was lost with its host b")...)) {
				t.Errorf("got %#v, %q and %q", failed, heard, said)
			}
		})
	}
}

func TestASuspendedJobKeepsItsHosts(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var coordinator *job
	job := begin(t, surviving(1, "a", wrapped(`echo 0 $$ $PPID; until [ -e "$1/done" ]; do sleep 0.05; done`, folder)),
		func(j *job) { coordinator, j.patience = j, 4*time.Second })
	agent := job.awaitSleepers(1)[0].agent
	coordinator.post(func() { coordinator.pauseLinks(true) })
	time.Sleep(3500 * time.Millisecond)
	if now := state(agent); now == "" || now == "Z" {
		t.Error("the agent's lease ran out")
	}
	job.signals <- syscall.SIGCONT
	must(0, os.WriteFile(folder+"/done", nil, 0o600))
	if failed := job.wait(); failed != (Failure{}) || job.stderr.String() != "" {
		t.Errorf("got %#v and %q", failed, &job.stderr)
	}
}

func TestWhoIsEnded(t *testing.T) {
	t.Run("on hosts", func(t *testing.T) { testWhoIsEnded(t, false) })
	t.Run("in namespaces of one host", func(t *testing.T) { testWhoIsEnded(t, true) })
}

func testWhoIsEnded(t *testing.T, inNamespaces bool) {
	for _, test := range []struct {
		what, hosts string // ranks are dealt out to the hosts
		ranks       int
		hearings    string
		want        string
	}{
		{"the accused", "a", 3, "2>0", "[0]"},
		{"the higher of two accusers", "a b", 2, "0>1 1>0", "[1]"},
		{"one that accuses many", "a", 4, "0>1 0>2 0>3", "[0]"},
		{"one that many accuse", "a b", 6, "1>0 3>0 5>0", "[0]"},
		{"one that keeps accusing", "a", 4, "0>1; 0>2", "[1 0]"},
		{"not one that was right before", "a", 5, "0>1 2>1; 0>3", "[1 3]"},
		{"a host that is cut off from two", "a b c", 6, "0>1 3>2", "[3 0]"},
		{"one side of a cut", "a b", 4, "0>1 3>2", "[2 0]"},
		{"one side of a cut, in two hearings", "a b", 4, "0>1; 3>2", "[1 3]"},
		{"one side of a cut, though a rank of the other has more foes", "a b", 6, "0>1; 2>3 2>5", "[1 5 3]"},
		{"a host that won once, and is cut off from another too", "a b c", 3, "0>1; 0>2", "[1 0]"},
		{"the smaller side of a cut", "a b", 3, "1>0", "[1]"},
		{"both of two quarrels", "a", 4, "0>1 2>3", "[3 1]"},
	} {
		j := newJob(spread(test.ranks, test.hosts, nil))
		for number := range j.ranks {
			r := &j.ranks[number]
			if r.network.Ranks = len(r.site.Ranks); inNamespaces {
				r.network.Name, r.site = r.site.Host, j.sites[0]
			}
		}
		recent := zoneRecords{}
		var victims []int
		for hearing := range strings.SplitSeq(test.hearings, ";") {
			var quarrels []quarrel
			for pair := range strings.FieldsSeq(hearing) {
				quarrels = append(quarrels, quarrel{accuser: &j.ranks[pair[0]-'0'], suspect: &j.ranks[pair[2]-'0']})
			}
			for _, s := range recent.chooseVictims(quarrels) {
				victims = append(victims, s.victim.number)
			}
		}
		if got := fmt.Sprint(victims); got != test.want {
			t.Errorf("%s: got %s, want %s", test.what, got, test.want)
		}
	}
}
