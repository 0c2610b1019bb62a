package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"pmr/core/internal/hostname"
)

// Request is what the user and the environment say of where a job runs.
type Request struct {
	Lists, Files []string // of --hosts and --hostfile
	Ranks        int      // 0 takes every slot
	RanksPerHost int      // replaces each host's slots, unless 0
	Order        Order
	SSH          bool // the user chose how agents start, so srun is not used
	Environ      []string
	Hostname     string // the launcher's
}

// Plan says where each rank runs.
type Plan struct {
	Source   string // where the hosts came from, in words
	Ranks    int
	Shares   []Share
	Slurm    bool // srun starts the agents
	Warnings []string
}

// OnlyHere reports whether the job needs no agent.
func (p Plan) OnlyHere() bool { return len(p.Shares) == 1 && p.Shares[0].Local }

// Plan finds the hosts, and places the ranks on them.
func (r Request) Plan() (Plan, error) {
	env := environment(r.Environ)
	own := ownNames{hostname.Key(r.Hostname)}
	if node := env.first("SLURMD_NODENAME"); node.isSet() {
		own = append(own, hostname.Key(node.value))
	}
	plan := Plan{Slurm: env.inSlurm() && !r.SSH}
	var found *allocation
	var err error
	if len(r.Lists)+len(r.Files) == 0 {
		found, err = r.surroundings(env, own)
	} else if found, err = r.named(own); err == nil && plan.Slurm && !found.onlyHere() {
		found.list, err = env.asSlurmNodes(found.list)
	}
	if err != nil {
		return Plan{}, err
	}
	hosts, ranks := found.hosts, cmp.Or(r.Ranks, found.ranks)
	if r.RanksPerHost > 0 {
		ranks = r.Ranks
		if hosts, err = withSlots(hosts, r.RanksPerHost, ranks); err != nil {
			return Plan{}, err
		}
	}
	if plan.Shares, err = place(hosts, ranks, r.Order); err != nil {
		return Plan{}, err
	}
	for _, share := range plan.Shares {
		plan.Ranks += len(share.Ranks)
	}
	plan.Source, plan.Warnings = found.source, found.warnings
	return plan, nil
}

// named reads the hosts that the command line gives.
func (r Request) named(own ownNames) (*allocation, error) {
	found := &allocation{list: newList(own), source: "--hosts"}
	if len(r.Files) > 0 {
		if len(r.Lists) > 0 {
			return nil, errors.New("give --hosts or --hostfile, not both")
		}
		found.source = "--hostfile " + strings.Join(r.Files, ", ")
	}
	for _, path := range r.Files {
		if path == "" {
			return nil, errors.New("--hostfile has an empty path; is a variable unset?")
		}
		if err := found.addFile(path); err != nil {
			return nil, err
		}
	}
	for _, text := range r.Lists {
		if err := found.addWords(text); err != nil {
			if strings.Contains(text, "/") {
				return nil, fmt.Errorf("--hosts: %w; for a file, use --hostfile", err)
			}
			return nil, fmt.Errorf("--hosts: %w", err)
		}
		if file, err := os.Stat(text); err == nil && file.Mode().IsRegular() {
			found.warnings = append(found.warnings, fmt.Sprintf("--hosts takes %s as a host's name; to read that file, use --hostfile", text))
		}
	}
	return found, nil
}

// surroundings returns the allocation if the launcher may use it, or else its own host.
func (r Request) surroundings(env environment, own ownNames) (*allocation, error) {
	here := func(why string, warnings ...string) (*allocation, error) {
		if r.Ranks == 0 && r.RanksPerHost == 0 {
			return nil, fmt.Errorf("give the number of ranks before the program, as in `pmr run -n 4 PROGRAM`, or name the hosts with --hosts; %s", why)
		}
		found := &allocation{list: newList(own), source: "this host alone: " + why}
		found.hosts, found.warnings = []host{{name: "localhost", local: true, slots: 1}}, warnings
		return found, nil
	}
	if sign := env.taskSign(r.Ranks > 0); sign.isSet() {
		return here(fmt.Sprintf("pmr run is itself a task of another launcher (%s)", sign))
	}
	found, err := env.readAllocation(own, func(hosts int) bool { return r.RanksPerHost == 0 && (r.Ranks == 0 || hosts > 1) })
	switch {
	case err != nil && r.Ranks > 0 && env.mayStayHere(err):
		return here("the allocation cannot be used", fmt.Sprintf("all ranks run on this host, as the allocation cannot be used: %v", err))
	case err == nil && found == nil:
		return here("there is no allocation of Slurm, PBS or LSF")
	}
	return found, err
}
