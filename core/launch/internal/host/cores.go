package host

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"pmr/core/launch/internal/message"
)

// maxCPUs is the most that Linux can be configured for.
const maxCPUs = 8192

// planCPUs returns each rank's CPUs, or nil to leave the ranks on those of this process.
func planCPUs(job message.Job) ([][]int, *message.Failure) {
	shares, failed := shareCPUs(job)
	if shares == nil && job.CPUs != nil {
		shares = slices.Repeat([][]int{job.CPUs}, len(job.Ranks))
	}
	return shares, failed
}

// shareCPUs returns nil if the ranks get no CPUs of their own.
func shareCPUs(job message.Job) ([][]int, *message.Failure) {
	ranks := len(job.Ranks)
	if job.Unbound || ranks == 1 && job.CPUsPerRank == 0 {
		return nil, nil
	}
	allowed := job.CPUs
	if allowed == nil {
		var err error
		if allowed, err = allowedCPUs(); err != nil {
			return nil, message.Fail(message.StatusFailed, "cannot read the allowed CPUs: %v; try --bind none", err)
		}
	}
	if job.CPUsPerRank > len(allowed)/ranks {
		return nil, message.Fail(message.StatusUsage, "the ranks do not fit: %d here, with %d CPUs each, and %d CPUs are allowed; "+
			"lower --cpus-per-rank, or start fewer ranks", ranks, job.CPUsPerRank, len(allowed))
	}
	cores := groupByCore(os.DirFS("/sys/devices/system/cpu"), allowed)
	if job.CPUsPerRank > 0 {
		return takeCPUs(cores, ranks, job.CPUsPerRank), nil
	}
	return divideCores(cores, ranks), nil
}

// groupByCore returns the hardware threads of each core, one package after another.
// A CPU that sysfs does not describe is a core of its own.
func groupByCore(sysfs fs.FS, cpus []int) [][]int {
	read := func(cpu int, name string) string {
		text, _ := fs.ReadFile(sysfs, fmt.Sprintf("cpu%d/topology/%s", cpu, name))
		return strings.TrimSpace(string(text))
	}
	var cores [][]int
	coreOf := map[string]int{}
	packageOf := map[int]int{}
	for _, cpu := range cpus {
		siblings := cmp.Or(read(cpu, "thread_siblings_list"), strconv.Itoa(cpu))
		if core, known := coreOf[siblings]; known {
			cores[core] = append(cores[core], cpu)
			continue
		}
		coreOf[siblings] = len(cores)
		cores = append(cores, []int{cpu})
		packageOf[cpu], _ = strconv.Atoi(read(cpu, "physical_package_id"))
	}
	slices.SortStableFunc(cores, func(a, b []int) int { return cmp.Compare(packageOf[a[0]], packageOf[b[0]]) })
	return cores
}

// divideCores gives each rank a run of whole cores, or returns nil if there are too few.
func divideCores(cores [][]int, ranks int) [][]int {
	if len(cores) < ranks {
		return nil
	}
	shares := make([][]int, ranks)
	for rank := range shares {
		shares[rank] = slices.Concat(cores[rank*len(cores)/ranks : (rank+1)*len(cores)/ranks]...)
	}
	return shares
}

// takeCPUs gives each rank exactly that many CPUs, of which there must be enough.
// Ranks share a core only if they would not fit otherwise.
func takeCPUs(cores [][]int, ranks, each int) [][]int {
	var shares [][]int
	var share []int
	for _, core := range cores {
		if share = append(share, core...); len(share) >= each {
			shares, share = append(shares, share[:each]), nil
		}
	}
	if len(shares) < ranks {
		shares = slices.Collect(slices.Chunk(slices.Concat(cores...), each))
	}
	return shares[:ranks]
}

// allowedCPUs returns the calling thread's CPUs, in order.
func allowedCPUs() ([]int, error) {
	set := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(0, set); err != nil {
		return nil, err
	}
	var cpus []int
	for cpu := range maxCPUs {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

func bindThread(cpus []int) error {
	set := unix.NewCPUSet(maxCPUs)
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinityDynamic(0, set)
}
