package records

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// Output is the file that a Recorder writes. What is there stays until something complete takes its place.
type Output struct {
	name   string // as the user gave it
	path   string
	stream bool
	own    int // the descriptor of this process that the path names, or -1
}

// descriptorPath matches the names of other processes' descriptors, whose files are in use even if they are regular.
var descriptorPath = regexp.MustCompile(`^/proc/[^/]+/fd/`)

// ownDescriptor finds the one that a path names. It is not opened again, which fails for a socket or for
// another user's pipe, and in a file would lose the place at which the launcher's other output goes on.
func ownDescriptor(path string) int {
	switch folder, name := filepath.Split(path); {
	case path == "/dev/stdout":
		return unix.Stdout
	case path == "/dev/stderr":
		return unix.Stderr
	case folder == "/dev/fd/" || folder == "/proc/self/fd/":
		if number, err := strconv.ParseUint(name, 10, 31); err == nil {
			return int(number)
		}
	}
	return -1
}

// NewOutput checks that the file can be written, and leaves nothing behind.
func NewOutput(name string) (*Output, error) {
	o := &Output{name: name}
	return o, o.explain(o.check())
}

func (o *Output) check() (err error) {
	if o.name == "" {
		return errors.New("the name is empty")
	}
	if o.path, err = filepath.Abs(o.name); err != nil {
		return err
	}
	if o.own = ownDescriptor(o.path); o.own >= 0 {
		o.stream = true
		if flags, err := unix.FcntlInt(uintptr(o.own), unix.F_GETFL, 0); err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
			return errors.New("that descriptor is not open for writing")
		}
		return nil
	}
	status, err := os.Stat(o.path)
	switch {
	case err == nil && status.IsDir() || os.IsPathSeparator(o.name[len(o.name)-1]):
		return errors.New("that is a folder")
	case err == nil && status.Mode()&fs.ModeSocket != 0:
		return errors.New("that is a socket")
	case err == nil:
		o.stream = !status.Mode().IsRegular() || descriptorPath.MatchString(o.path)
		if err = unix.Access(o.path, unix.W_OK); err != nil || o.stream {
			return err
		}
		if o.path, err = filepath.EvalSymlinks(o.path); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	default:
		o.path = endOfLinks(o.path)
	}
	draft, err := o.draft()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s", filepath.Dir(endOfLinks(o.name)))
	} else if err != nil {
		return err
	}
	return cmp.Or(draft.Close(), os.Remove(draft.Name()))
}

// endOfLinks follows links to a file that is yet to be made, which filepath.EvalSymlinks refuses.
func endOfLinks(path string) string {
	const mostLinks = 40 // as in the kernel
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

func (o *Output) explain(err error) error {
	if err == nil {
		return nil
	}
	if errno, found := errors.AsType[unix.Errno](err); found {
		err = errno // without the draft's name
	}
	return fmt.Errorf("cannot write %q: %w; name a file in a folder that you can write to", o.name, err)
}

func (o *Output) draft() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(o.path), ".pmr-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// Stream reports whether the output is a pipe or a device, which takes only one Replace.
func (o *Output) Stream() bool { return o.stream }

// Replace gives the file new contents, all at once.
func (o *Output) Replace(write func(io.Writer) error) error {
	if o.stream {
		file, err := o.openStream()
		if err == nil {
			err = fill(file, write)
		}
		return o.explain(err)
	}
	draft, err := o.draft()
	if err != nil {
		return o.explain(err)
	}
	if old, err := os.Stat(o.path); err == nil {
		_ = draft.Chmod(old.Mode().Perm())
	}
	if err = fill(draft, write); err == nil {
		err = os.Rename(draft.Name(), o.path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return o.explain(err)
}

func (o *Output) openStream() (*os.File, error) {
	if o.own < 0 {
		return os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	copied, err := unix.FcntlInt(uintptr(o.own), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	return os.NewFile(uintptr(copied), o.name), err
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(file)
	return cmp.Or(write(buffered), buffered.Flush(), file.Close())
}
