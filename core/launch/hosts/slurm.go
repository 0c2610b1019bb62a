package hosts

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pmr/core/internal/hostname"
)

// inSlurm reports whether the launcher is in an allocation. Of a heterogeneous one, salloc sets only each part's list.
func (env environment) inSlurm() bool {
	return env.slurmNodeList().isSet() || env.slurmParts().number() > 1
}

func (env environment) slurmParts() variable { return env.first("SLURM_HET_SIZE", "SLURM_PACK_SIZE") }

// slurmNodeList is unset outside an allocation. Without a job's id, srun would queue a new job.
func (env environment) slurmNodeList() variable {
	if !env.first("SLURM_JOB_ID", "SLURM_JOBID").isSet() {
		return variable{}
	}
	return env.first("SLURM_JOB_NODELIST", "SLURM_NODELIST")
}

func (env environment) inSlurmStep() bool { return env.first("SLURM_STEP_NUM_TASKS").isSet() }

// atSlurmTerminal reports whether the launcher is in the task that has the terminal of `srun --pty`.
func (env environment) atSlurmTerminal() bool {
	return env.first("SLURM_PTY_PORT").isSet() && env.first("SLURM_PROCID").number() == 0
}

func (env environment) slurmNodes() ([]string, error) {
	if size := env.slurmParts(); size.number() > 1 {
		return nil, fmt.Errorf("%w (%s); start the program with srun itself, or name the hosts with --hosts and "+
			"reach them with --ssh-command, or stay here with --hosts localhost", errHeterogeneous, size)
	}
	list := env.slurmNodeList()
	var nodes []string
	for _, item := range splitList(list.value) {
		names, err := expand(item)
		if nodes = append(nodes, names...); len(nodes) > maxHosts {
			err = errTooManyHosts
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", list.name, err)
		}
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s: %w", list, errNoHost)
	}
	return nodes, nil
}

var errHeterogeneous = errors.New("agents cannot be started in a heterogeneous Slurm job")

// readSlurm lists the allocation's nodes. Unless their slots are needed, each has one.
func (env environment) readSlurm(own ownNames, needSlots func(hosts int) bool) (*allocation, error) {
	nodes, err := env.slurmNodes()
	if err != nil {
		return nil, err
	}
	list := env.slurmNodeList()
	found := &allocation{list: newList(own), source: "Slurm's " + list.name}
	slots := slices.Repeat([]int{1}, len(nodes))
	if needSlots(len(nodes)) {
		var from variable
		if slots, from, err = env.slurmSlots(len(nodes)); err != nil {
			return nil, err
		}
		found.source += " and " + from.name
	}
	for i, node := range nodes {
		if err := found.add(entry{name: node, slots: slots[i], maxSlots: unset}); err != nil {
			return nil, fmt.Errorf("%s: %w", list.name, err)
		}
	}
	if !env.inSlurmStep() { // there it counts the step's tasks
		found.ranks = env.first("SLURM_NTASKS", "SLURM_NPROCS").number()
	} else if len(found.hosts) > 1 {
		// The launcher is held to one task's CPUs. Only an agent gets all that the job has on this node.
		for i := range found.hosts {
			found.hosts[i].local = false
		}
	}
	return found, nil
}

// slurmSlots returns the tasks that each node is meant for, and the variable that tells.
func (env environment) slurmSlots(nodes int) ([]int, variable, error) {
	tasks, cpus := env.first("SLURM_TASKS_PER_NODE"), env.first("SLURM_JOB_CPUS_PER_NODE")
	if tasks.isSet() {
		slots, err := nodeCounts(tasks, nodes)
		// A step puts its own tasks there, and may leave nodes out.
		if err == nil || !env.inSlurmStep() || !cpus.isSet() {
			return slots, tasks, err
		}
	}
	if !cpus.isSet() {
		return nil, cpus, errors.New("neither SLURM_TASKS_PER_NODE nor SLURM_JOB_CPUS_PER_NODE is set; give the hosts and their slots with --hosts")
	}
	slots, err := nodeCounts(cpus, nodes)
	for i := range slots {
		slots[i] = max(1, slots[i]/max(1, env.first("SLURM_CPUS_PER_TASK").number()))
	}
	return slots, cpus, err
}

var repeatedCount = regexp.MustCompile(`^(\d+)(?:\(x(\d+)\))?$`)

// nodeCounts reads a count for each node from a value such as 2(x3),1.
func nodeCounts(v variable, nodes int) ([]int, error) {
	var counts []int
	mismatch := fmt.Errorf("%s does not have one count for each of the allocation's %d nodes; give the hosts and their slots with --hosts", v, nodes)
	for part := range strings.SplitSeq(v.value, ",") {
		match := repeatedCount.FindStringSubmatch(part)
		if match == nil {
			return nil, fmt.Errorf("%s is not a list of counts such as 2(x3),1", v)
		}
		count, err := parseSlots(match[1])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		repeats := 1
		if match[2] != "" {
			repeats, err = strconv.Atoi(match[2])
		}
		if err != nil || repeats > nodes-len(counts) {
			return nil, mismatch
		}
		for range repeats {
			counts = append(counts, count)
		}
	}
	if len(counts) != nodes {
		return nil, mismatch
	}
	return counts, nil
}

// asSlurmNodes respells a user's list as Slurm does, since srun knows a node by no other name.
func (env environment) asSlurmNodes(given *list) (*list, error) {
	nodes, err := env.slurmNodes()
	if err != nil {
		return nil, err
	}
	byShortName := map[string][]string{}
	for _, node := range nodes {
		short := hostname.Short(hostname.Key(node))
		byShortName[short] = append(byShortName[short], node)
	}
	respelt := newList(given.own)
	respelt.warnings = given.warnings
	for _, h := range given.hosts {
		if h.user != "" {
			return nil, fmt.Errorf("srun cannot start %s as another user; leave out %s@, or add --ssh-command ssh", h, h.user)
		}
		e := entry{name: h.name, slots: h.slots, maxSlots: unset}
		if h.capped {
			e.maxSlots = h.most
		}
		if !h.local && h.slots > 0 {
			if e.name = findNode(h.name, byShortName[hostname.Short(hostname.Key(h.name))]); e.name == "" {
				return nil, fmt.Errorf("%s is not a node of this Slurm allocation (%s); name its nodes, "+
					"or add --ssh-command ssh to reach hosts without srun", h, env.slurmNodeList())
			}
		}
		if err := respelt.add(e); err != nil {
			return nil, err
		}
	}
	return respelt, nil
}

// findNode returns the one node that has this name, in full if it can, or else "".
func findNode(name string, nodes []string) string {
	var alike []string
	for _, node := range nodes {
		if hostname.Key(node) == hostname.Key(name) {
			return node
		}
		if hostname.Same(hostname.Key(node), hostname.Key(name)) {
			alike = append(alike, node)
		}
	}
	if len(alike) != 1 {
		return ""
	}
	return alike[0]
}
