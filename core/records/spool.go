package records

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/internal/settings"
)

// Spool is the memory in which one rank's tools keep their records for the launcher.
type Spool struct {
	file  *os.File
	inode uint64
	ended atomic.Int64 // by CLOCK_MONOTONIC; 0 while the rank runs
}

// NewSpool makes an empty one.
func NewSpool() (*Spool, error) {
	fd, err := unix.MemfdCreate("pmr-records", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("making room for its records", err)
	}
	var status unix.Stat_t
	_ = unix.Fstat(fd, &status)
	return &Spool{file: os.NewFile(uintptr(fd), "records"), inode: status.Ino}, nil
}

// Descriptor is for the rank to inherit.
func (s *Spool) Descriptor() uintptr { return s.file.Fd() }

// Offer returns the variable that leads the tools to a spool, which their rank has inherited under that number.
func (s *Spool) Offer(inherited int, tools []string) string {
	return fmt.Sprintf("%s=%d %d /proc/%d/fd/%d %s ", settings.SpoolName, inherited, s.inode, os.Getpid(), s.Descriptor(),
		strings.Join(tools, " "))
}

// OfferedTools returns the tools of the Offer in a rank's environment, if it has one.
func OfferedTools(environ []string) []string {
	const beforeTools = 3
	words := strings.Fields(settings.Lookup(environ, settings.SpoolName))
	return words[min(beforeTools, len(words)):]
}

// End notes that the rank has ended just now.
func (s *Spool) End() { s.ended.Store(int64(monotonic())) }

// Close lets go of the memory.
func (s *Spool) Close() { _ = s.file.Close() }

func (s *Spool) lastSeen() time.Duration {
	if ended := s.ended.Load(); ended != 0 {
		return time.Duration(ended)
	}
	return monotonic()
}

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}

// ReadSpool returns the tools' records for a rank of a job of that size. One that is half made is left out.
func (reader *Reader) ReadSpool(s *Spool, tools []string, rank, size int) []Record {
	status, err := s.file.Stat()
	if err != nil {
		return nil
	}
	found, _ := reader.read(s.file, status.Size(), tools, s.lastSeen)
	// A rank's child inherits the spool, but is a job of its own.
	found = slices.DeleteFunc(found, func(r Record) bool { return r.Ranks != 0 && r.Ranks != size })
	for i := range found {
		found[i].Rank = rank
	}
	return found
}
