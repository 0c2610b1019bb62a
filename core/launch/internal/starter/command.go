package starter

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/launch/internal/host"
)

const (
	maxSaid = 4096
	// wordsTime is for a command's last words, if something that it left behind holds its stderr.
	wordsTime = 100 * time.Millisecond
)

// command is a running ssh or srun.
type command struct {
	name   string
	cmd    *exec.Cmd
	said   *transcript
	exited chan struct{}
}

// startCommand runs it in a session of its own. There the terminal's signals do not reach it, and
// it has no terminal to prompt on. With a nil stdout, that goes to the transcript too. It gets
// atDeath if the launcher dies.
func startCommand(words, environ []string, stdin io.Reader, stdout io.Writer, atDeath syscall.Signal) (*command, error) {
	// In a library, Go's own PATH is the one that the process had when it was loaded.
	path, missing := host.FindProgram(words[0], environ)
	if missing != nil && !strings.Contains(words[0], "/") {
		return nil, &exec.Error{Name: words[0], Err: exec.ErrNotFound}
	} else if missing != nil {
		return nil, errors.New(missing.Message)
	}
	c := &command{
		name: filepath.Base(words[0]), cmd: &exec.Cmd{Path: path, Args: words},
		said: &transcript{grown: make(chan struct{}, 1)}, exited: make(chan struct{}),
	}
	if stdout == nil {
		stdout = c.said
	}
	c.cmd.Env, c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = environ, stdin, stdout, c.said
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: atDeath}
	c.cmd.WaitDelay = wordsTime
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Pdeathsig comes when this thread ends
		defer runtime.UnlockOSThread()
		err := c.cmd.Start()
		if started <- err; err == nil {
			_ = c.cmd.Wait()
			close(c.exited)
		}
	}()
	return c, <-started
}

// exits reports whether the command ends by itself within that time.
func (c *command) exits(patience time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

// signal reaches the command's whole group, unless it has ended.
func (c *command) signal(signal syscall.Signal) {
	if c.cmd.Process.Signal(syscall.Signal(0)) == nil {
		_ = unix.Kill(-c.cmd.Process.Pid, signal)
	}
}

func (c *command) kill() {
	c.signal(unix.SIGKILL)
	<-c.exited
}

// outcome says how a command that has exited did so.
func (c *command) outcome() string {
	if state := c.cmd.ProcessState; state != nil && state.Exited() {
		return fmt.Sprintf("%s exited with status %d", c.name, state.ExitCode())
	}
	return fmt.Sprintf("%s ended (%v)", c.name, c.cmd.ProcessState)
}

// transcript keeps the end of what a command has printed.
type transcript struct {
	grown chan struct{}

	lock sync.Mutex
	text []byte
}

func (t *transcript) Write(text []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(len(t.text)-maxSaid, 0):]
	select {
	case t.grown <- struct{}{}:
	default:
	}
	return len(text), nil
}

func (t *transcript) forget() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.text = nil
}

func (t *transcript) has(text string) bool { return strings.Contains(t.String(), text) }

// String returns the lines, each indented and after a newline, for the end of a message.
func (t *transcript) String() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	var quoted strings.Builder
	for line := range strings.Lines(string(t.text)) {
		if line = strings.TrimSpace(line); line != "" {
			quoted.WriteString("\n  " + line)
		}
	}
	return quoted.String()
}
