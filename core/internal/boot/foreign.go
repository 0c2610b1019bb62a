package boot

import (
	"pmr/core/internal/fault"
	"pmr/core/internal/settings"
)

// foreignLaunchers names the variables by which other launchers show a process its place.
// The innermost comes first: mpirun -n 1 inside a Slurm step starts one rank.
var foreignLaunchers = []struct {
	name  string
	size  string
	signs []string // without the size, even rank 0 may be one of several
}{
	{"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", []string{"OMPI_COMM_WORLD_RANK"}},
	{"a PMI launcher such as MPICH's mpiexec", "PMI_SIZE", []string{"PMI_RANK", "PMI_PORT"}},
	// A batch script has SLURM_NTASKS too, but is one process; only a step has this count.
	{"Slurm's srun", "SLURM_STEP_NUM_TASKS", nil},
	{"a PMIx launcher", "", []string{"PMIX_RANK"}},
}

// refuseForeignLauncher fails if this process may be one of several that another launcher started.
func refuseForeignLauncher(environ []string) error {
	for _, launcher := range foreignLaunchers {
		for _, name := range append([]string{launcher.size}, launcher.signs...) {
			value := settings.Lookup(environ, name)
			if name == "" || value == "" {
				continue
			}
			if name == launcher.size && value == "1" {
				return nil
			}
			return fault.New(fault.Launch, "this process was started by %s (%s=%s), whose jobs pmr cannot join; "+
				"start the program with `pmr run -n N`, or make the communicator from MPI's with pmr_comm_from_mpi "+
				"(in Python, pmr.from_mpi4py)", launcher.name, name, value)
		}
	}
	return nil
}
