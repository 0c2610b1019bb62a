package proc

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAKilledProcessIsExitingUntilItIsReaped(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	running := Exiting(pid)
	_ = child.Process.Kill()
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
	}
	killed := Exiting(pid)
	_ = child.Wait()
	if running || !killed {
		t.Errorf("it is exiting while it runs: %v, and once killed: %v", running, killed)
	}
}

func TestKillSparesALaterProcessWithTheNumber(t *testing.T) {
	for _, test := range []struct {
		earlier bool
		want    string
	}{{true, "signal: terminated"}, {false, "signal: killed"}} {
		child := exec.Command("sleep", "60")
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		process, _ := Inspect(child.Process.Pid)
		if test.earlier {
			process.Start = "1"
		}
		process.Kill()
		_ = child.Process.Signal(unix.SIGTERM)
		if got := child.Wait(); got == nil || got.Error() != test.want {
			t.Errorf("got %v, want %s", got, test.want)
		}
	}
}
