// Package pmix is a client of PMIx, which Open MPI's mpirun and Slurm's pmix plug-in serve.
// PMIx has no fixed wire protocol, so it goes through libpmix, loaded at run time.
package pmix

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"pmr/core/internal/fault"
	"pmr/core/internal/proc"
	"pmr/core/internal/settings"
)

// soname is that of every release from 2 on.
const soname = "libpmix.so.2"

// prefixNames say where a moved or module-loaded PMIx or Open MPI is installed.
var prefixNames = []string{"PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX", "OPAL_PREFIX"}

// Library is the libpmix in use. It is never unloaded.
type Library struct{ Path, Version string }

// Load finds the libpmix that fits best. chosen is the user's setting or "", and launcher may be unknown.
func Load(environ []string, chosen string, launcher proc.Process) (Library, error) {
	// A second copy beside that of the program's MPI would be a second client for one rank.
	if loaded := proc.Self().Library("libpmix"); loaded != "" {
		return loadFirst(loaded)
	}
	if chosen != "" {
		library, err := loadFirst(chosen)
		if err != nil {
			return library, fault.New(fault.Setting, "%s=%q cannot be used: %v; name the file %s of the launcher's PMIx",
				settings.PMIxLibraryName, chosen, err, soname)
		}
		return library, nil
	}
	// The launcher's own comes first: an MPI that is loaded later shares ours, and may need that release.
	paths := []string{launcher.Library("libpmix")}
	for _, name := range prefixNames {
		if prefix := settings.Lookup(environ, name); prefix != "" {
			paths = append(paths, filepath.Join(prefix, "lib", soname), filepath.Join(prefix, "lib64", soname))
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { _, err := os.Stat(path); return err != nil })
	library, err := loadFirst(append(paths, soname)...)
	if err != nil {
		return library, fault.New(fault.Launch, "libpmix cannot be loaded (%v); install it, or name it in %s",
			err, settings.PMIxLibraryName)
	}
	return library, nil
}

func loadFirst(paths ...string) (Library, error) {
	var causes []string
	for _, path := range paths {
		version, err := load(path)
		if err == nil {
			if path == soname {
				path = proc.Self().Library("libpmix")
			}
			version, _, _ = strings.Cut(version, " (")
			return Library{path, version}, nil
		}
		causes = append(causes, err.Error())
	}
	return Library{}, fmt.Errorf("%s", strings.Join(causes, "; "))
}

var beforeRelease5 = regexp.MustCompile(`^\D*[1-4]\.`)

// Reconnects reports whether a later client of this rank, such as the program's MPI, still finds the
// job's data. With the "ds" stores, which release 5 dropped, only the first does. Open MPI 4's mpirun
// notes a farewell after it has answered, so a quick hang-up can count as a loss, and spoil later fences.
func (l Library) Reconnects(environ []string) bool {
	if settings.Lookup(environ, "OMPI_MCA_orte_hnp_uri") != "" {
		return false
	}
	return !beforeRelease5.MatchString(l.Version) || settings.Lookup(environ, "PMIX_MCA_gds") == "hash" ||
		!strings.HasPrefix(settings.Lookup(environ, "PMIX_GDS_MODULE"), "ds")
}

// Client is a rank's connection. Its calls block; Abort may overlap the others.
// They belong on one of Go's own threads, where SIGPIPE is blocked.
type Client struct {
	library              Library
	namespace, job, rank string
	folder               string // the server's, which goes away with the job; "" if there is none
}

// New prepares a client, and does not yet call the launcher.
func New(library Library, environ []string) *Client {
	c := &Client{library: library, namespace: settings.Lookup(environ, "PMIX_NAMESPACE"), rank: settings.Lookup(environ, "PMIX_RANK")}
	// Two launchers may choose one namespace, but not one address.
	servers := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return !strings.HasPrefix(entry, "PMIX_SERVER_URI") })
	slices.Sort(servers)
	c.job = fmt.Sprint("pmix ", c.namespace, servers)
	// Nobody would clear the system's folder.
	if folder := settings.Lookup(environ, "PMIX_SERVER_TMPDIR"); folder != settings.Lookup(environ, "PMIX_SYSTEM_TMPDIR") {
		c.folder = folder
	}
	return c
}

// MarkRank fails if an earlier program has been this rank. A server would take a second, but Open MPI's
// then miscounts its clients now and then, and a fence never ends.
func (c *Client) MarkRank() error {
	name := fmt.Sprintf("%s/pmr-%x-rank%s", c.folder, crc32.ChecksumIEEE([]byte(c.job)), c.rank)
	if c.folder != "" && errors.Is(unix.Mknod(name, unix.S_IFREG|0o600, 0), unix.EEXIST) {
		return errors.New("an earlier program has been this rank")
	}
	return nil
}

// Flush has nothing to do: the program's MPI reaches the launcher by itself.
func (*Client) Flush() {}

// Seat names this rank among all on the host.
func (c *Client) Seat() string { return c.job + c.rank }

// Job names the job among all on the host.
func (c *Client) Job() string { return c.job }
