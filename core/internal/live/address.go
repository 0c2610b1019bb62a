package live

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// WholeJob is the Rank of a launcher's address.
const WholeJob = -1

// Address is an abstract socket that answers questions. Its name says whose it is, so that a job is
// found and chosen without a word to any other. There is no file to leave behind.
type Address struct {
	User     int
	Launcher int // the process that has started this host's ranks
	Rank     int
	PID      int
	Serial   int    // counts the process's addresses, from 1
	space    uint64 // the PID namespace in which those numbers hold
	token    string // so that nobody can take the name first
}

// mostRanks keeps a stray name from making a reader allocate for more.
const mostRanks = 1 << 24

const addressFormat = "@pmr-live/%d/%d/%d/%d/%d/%d/%s"

var serials atomic.Int32

func ownAddress(launcher, rank int) Address {
	return Address{os.Geteuid(), launcher, rank, os.Getpid(), int(serials.Add(1)), ownSpace(), rand.Text()}
}

func ownSpace() uint64 {
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &namespace) // then it is 0
	return namespace.Ino
}

func (a Address) name() string {
	return fmt.Sprintf(addressFormat, a.User, a.Launcher, a.Rank, a.PID, a.Serial, a.space, a.token)
}

// Addresses lists those of all users in this network and PID namespace.
func Addresses() (addresses []Address, err error) {
	table, err := os.ReadFile("/proc/net/unix")
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's sockets: %w", err)
	}
	space := ownSpace()
	const flags, path, listening = 3, 7, "00010000"
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > path && fields[flags] == listening {
			var a Address
			_, err := fmt.Sscanf(fields[path], addressFormat, &a.User, &a.Launcher, &a.Rank, &a.PID, &a.Serial, &a.space, &a.token)
			if err == nil && a.space == space && a.PID > 0 && a.Rank < mostRanks {
				addresses = append(addresses, a)
			}
		}
	}
	return addresses, nil
}
