package bench

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"pmr/core/internal/words"
)

// card is what a rank tells rank 0 about its place.
type card struct {
	Host   string
	Memory int64 // the bytes that it could still use
	CPUs   unix.CPUSet
}

func ownCard() card {
	own := card{Memory: freeMemory(os.DirFS("/"))}
	own.Host, _ = os.Hostname()
	_ = unix.SchedGetaffinity(0, &own.CPUs) // an empty set is taken as unknown
	return own
}

var memAvailable = regexp.MustCompile(`(?m)^MemAvailable: *([0-9]+) kB`)

// freeMemory is the host's available memory, or the lowest limit of this process's control groups,
// with which a batch system or a container kills a job long before the host is full.
func freeMemory(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return strings.TrimSpace(string(text))
	}
	free := int64(math.MaxInt64)
	if found := memAvailable.FindStringSubmatch(read("proc/meminfo")); found != nil {
		kib, _ := strconv.ParseInt(found[1], 10, 64)
		free = kib << 10
	}
	for line := range strings.SplitSeq(read("proc/self/cgroup"), "\n") {
		_, line, _ = strings.Cut(line, ":")
		controller, group, _ := strings.Cut(line, ":")
		file, limitsMemory := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); limitsMemory; group = path.Dir(group) {
			if limit, err := strconv.ParseInt(read(path.Join("sys/fs/cgroup", controller, group, file)), 10, 64); err == nil {
				free = min(free, limit)
			}
			limitsMemory = group != "/"
		}
	}
	return free
}

// Host is the ranks that share a host's name.
type Host struct {
	Name  string `json:"name"`
	Ranks []int  `json:"ranks"`
}

func hostsOf(cards []card) []Host {
	var hosts []Host
	places := map[string]int{}
	for rank, c := range cards {
		if _, seen := places[c.Host]; !seen {
			places[c.Host] = len(hosts)
			hosts = append(hosts, Host{Name: c.Host})
		}
		host := &hosts[places[c.Host]]
		host.Ranks = append(host.Ranks, rank)
	}
	return hosts
}

// checkMemory refuses buffers that some host could not hold for all its ranks.
func checkMemory(cards []card, what string, bytesOfRank float64) error {
	const gib = 1 << 30
	for _, host := range hostsOf(cards) {
		poorest := slices.MinFunc(host.Ranks, func(a, b int) int { return cmp.Compare(cards[a].Memory, cards[b].Memory) })
		if needed := bytesOfRank * float64(len(host.Ranks)); needed > float64(cards[poorest].Memory) {
			return fmt.Errorf("%s needs %.1f GiB for the %s on %s, which has %.1f GiB free; lower --sizes or --threads", what,
				needed/gib, words.Counted(len(host.Ranks), "rank"), host.Name, float64(cards[poorest].Memory)/gib)
		}
	}
	return nil
}

// crowding describes the first place where threads must share a CPU, or returns "".
func crowding(cards []card, threads int) string {
	const effect = "so the times include waiting for a turn"
	for _, host := range hostsOf(cards) {
		var shared unix.CPUSet
		for _, rank := range host.Ranks {
			for i, word := range cards[rank].CPUs {
				shared[i] |= word
			}
		}
		if all, cpus := threads*len(host.Ranks), shared.Count(); cpus > 0 && all > cpus {
			return fmt.Sprintf("%d threads share %s on %s, %s", all, words.Counted(cpus, "CPU"), host.Name, effect)
		}
	}
	for rank := range cards {
		if cpus := cards[rank].CPUs.Count(); cpus > 0 && threads > cpus {
			return fmt.Sprintf("rank %d is bound to %s for its %d threads, %s", rank, words.Counted(cpus, "CPU"), threads, effect)
		}
	}
	return ""
}
