package starter

import (
	"cmp"
	"path/filepath"
	"slices"

	"pmr/core/internal/settings"
)

// InSrun returns the words with which a user runs a command on a node of the allocation, with a terminal.
func InSrun(environ []string, host string, command []string) []string {
	job := cmp.Or(settings.Lookup(environ, "SLURM_JOB_ID"), settings.Lookup(environ, "SLURM_JOBID"))
	return slices.Concat([]string{
		"srun", "--jobid=" + job, "--overlap", "--mem=0", "--mpi=none", "--nodes=1", "--ntasks=1", "--nodelist=" + host, "--pty",
	}, command)
}

// InSSH is the same for a host that is reached with a Plan's SSHCommand.
func InSSH(sshCommand []string, host string, command []string) []string {
	words := slices.Clone(sshCommand)
	if len(words) == 0 {
		words = []string{"ssh"}
	}
	if filepath.Base(words[0]) == "ssh" { // another program may have no such flag
		words = slices.Insert(words, 1, "-t")
	}
	words = append(words, host)
	for _, word := range command {
		words = append(words, quote(word))
	}
	return words
}
