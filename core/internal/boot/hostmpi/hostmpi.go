// Package hostmpi asks the program's MPI, if it has one, what it has made of the launcher.
// pmr links no MPI, so it looks among the libraries that are loaded.
package hostmpi

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"pmr/core/internal/proc"
)

// State describes an MPI. It is empty if the program has none.
type State struct {
	Running bool   // between MPI_Init and MPI_Finalize
	Ranks   int    // of MPI_COMM_WORLD; 0 unless it is running, and its ABI is known
	Version string // as MPI_Get_library_version gives it
}

// Ask must be called on the program's own thread.
func Ask() State {
	state := ask("")
	// Python loads its extensions' libraries privately.
	for _, library := range Libraries(proc.Self()) {
		if !state.Running {
			state = cmp.Or(ask(library), state)
		}
	}
	return state
}

// Libraries lists the libraries of an MPI that a process has loaded.
func Libraries(process proc.Process) (paths []string) {
	for _, mapping := range process.Mappings() {
		if mapping.Code && strings.HasPrefix(path.Base(mapping.Path), "libmpi") {
			paths = append(paths, mapping.Path)
		}
	}
	return paths
}

// SpeaksPMI1 reports whether this is an MPICH with its default client, which speaks PMI-1.
// Its version includes the options that it was configured with.
func (s State) SpeaksPMI1() bool {
	return strings.HasPrefix(s.Version, "MPICH Version") && !strings.Contains(s.Version, "--with-pmi")
}

// NeedsPMIxUnstarted reports whether MPI_Init is yet to come, and would fail if libpmix ran already.
func (s State) NeedsPMIxUnstarted() bool {
	var release int
	_, _ = fmt.Sscanf(s.Version, "Open MPI v%d", &release)
	return !s.Running && release >= 5
}
