package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"pmr/core/internal/fault"
)

// Declaration describes one setting.
type Declaration struct {
	Name string
	Kind
	Default string
	Help    string
	store   func(s *Settings, value string)
}

// Kind is the values that a setting may have, beside its default.
type Kind struct {
	Accepts string // as `pmr info` shows it
	parse   func(given string) (value string, ok bool)
}

const (
	auto = "auto"
	none = "none"
)

// Declarations lists every setting that a user may choose.
var Declarations = []Declaration{
	{"PMR_PROVIDER", oneOf(slices.Concat([]string{auto}, preference)...), auto,
		"the provider between all distinct ranks; auto takes the first that reaches the peer",
		func(s *Settings, value string) { s.Provider = value }},
	{"PMR_CLUSTER", oneOf(slices.Concat([]string{auto}, clusterNames())...), auto,
		"the kind of cluster, which limits the providers",
		func(s *Settings, value string) { s.Cluster = value }},
	{"PMR_TOPOLOGY", text("a path"), none,
		"the file that says which switch each port is on",
		func(s *Settings, value string) { s.Topology = unless(none, value) }},
	{"PMR_TCP_INTERFACE", list("names or subnets, with commas"), auto,
		"the interfaces for tcp, and for setting up links between hosts",
		func(s *Settings, value string) { s.TCPInterface = unless(auto, value) }},
	{"PMR_CONNECT_TIMEOUT", seconds(0.001, 86400), "30",
		"how long to try to reach a rank on another host",
		func(s *Settings, value string) { s.ConnectTimeout, _ = time.ParseDuration(value + "s") }},
	{"PMR_SILENCE_TIMEOUT", seconds(2, 600), "10",
		"the time within which the ranks of a host that stops answering are reported dead",
		func(s *Settings, value string) { s.SilenceTimeout, _ = time.ParseDuration(value + "s") }},
	{"PMR_VERBS_DEVICE", list("names, with commas"), auto,
		"the RDMA devices for verbs",
		func(s *Settings, value string) { s.VerbsDevice = unless(auto, value) }},
	{"PMR_VERBS_PORT", integer(1, 255), auto,
		"the port of those devices; auto takes the active ones",
		func(s *Settings, value string) { s.VerbsPort = numberOr(0, value) }},
	{"PMR_VERBS_GID", integer(0, 255), auto,
		"the index of the port's GID",
		func(s *Settings, value string) { s.VerbsGID = numberOr(-1, value) }},
	{"PMR_VERBS_MTU", oneOf(auto, "256", "512", "1024", "2048", "4096"), auto,
		"the path MTU in bytes; auto takes the port's",
		func(s *Settings, value string) { s.VerbsMTU = numberOr(0, value) }},
	{"PMR_OFI_PROVIDER", text("a name"), auto,
		"libfabric's provider for ofi, such as psm2",
		func(s *Settings, value string) { s.OFIProvider = unless(auto, value) }},
	{PMIxLibraryName, text("a path"), auto,
		"the libpmix for joining a job of Open MPI's mpirun or srun --mpi=pmix",
		func(s *Settings, value string) { s.PMIxLibrary = unless(auto, value) }},
	{ToolsName, text("shared objects, with colons"), none,
		"the tools that see every call, the first outermost",
		func(s *Settings, value string) { s.HasTools = len(Tools(value)) > 0 }}, // the C front loads them, before Go
	{"PMR_RECORDS", text("a folder"), "pmr-records",
		"where the profiler and the tracer keep their records, unless `pmr run` collects them",
		func(*Settings, string) {}},
	{TraceCallsName, integer(1, MostTraceCalls), "100000",
		"how many calls the tracer keeps of each rank; `pmr run --trace` sets it from its limit",
		func(*Settings, string) {}},
	{"PMR_MESSAGE_POOL", size("1M", "1T"), "16M",
		"the memory for tagged messages that no receive has asked for yet; when it is full, senders are paused",
		func(s *Settings, value string) { s.MessagePool = uintptr(bytesOf(value)) }},
	{"PMR_HEAP_ALLOCATOR", oneOf(auto, "buddy", "ptmalloc"), auto,
		"the allocator of symmetric heaps; auto takes the one with the higher priority, ptmalloc",
		func(s *Settings, value string) { s.HeapAllocator = value }},
	{"PMR_DIRECT", oneOf("0", "1"), "1",
		"0 sends every call through cgo, without the faster direct entry",
		func(s *Settings, value string) { s.Direct = value == "1" }},
	{"PMR_CMA", oneOf("0", "1"), "1",
		"0 never uses Cross-Memory Attach for large messages",
		func(s *Settings, value string) { s.CMA = value == "1" }},
	{"PMR_SIMD", oneOf(auto, "portable"), auto,
		"portable reduces without the AVX2 kernels, to the same bits",
		func(s *Settings, value string) { s.SIMD = value == auto }},
	{"PMR_DEBUG", oneOf("0", "1"), "0",
		"1 logs each link's provider to stderr",
		func(s *Settings, value string) { s.Debug = value == "1" }},
}

// Value returns the setting's value in environ, in its usual spelling.
func (d Declaration) Value(environ []string) (string, error) {
	given := Lookup(environ, d.Name)
	trimmed := strings.TrimSpace(given)
	if trimmed == "" || strings.EqualFold(trimmed, d.Default) {
		return d.Default, nil
	}
	value, ok := d.parse(trimmed)
	if !ok {
		return "", fault.New(fault.Setting, "%s=%q is not a known value; use %s (the default is %s)",
			d.Name, given, strings.ReplaceAll(d.Accepts, "|", " or "), d.Default)
	}
	return value, nil
}

func oneOf(words ...string) Kind {
	return Kind{strings.Join(words, "|"), func(given string) (string, bool) {
		word := strings.ToLower(given)
		return word, slices.Contains(words, word)
	}}
}

func text(accepts string) Kind {
	return Kind{accepts, func(given string) (string, bool) { return given, true }}
}

// list drops the spaces around its items, and empty items.
func list(accepts string) Kind {
	return Kind{accepts, func(given string) (string, bool) {
		items := strings.Fields(strings.ReplaceAll(given, ",", " "))
		return strings.Join(items, ","), len(items) > 0
	}}
}

func integer(least, most int) Kind {
	return Kind{fmt.Sprintf("%d to %d", least, most), func(given string) (string, bool) {
		n, err := strconv.Atoi(given)
		return strconv.Itoa(n), err == nil && least <= n && n <= most
	}}
}

func seconds(least, most float64) Kind {
	return Kind{fmt.Sprintf("%g to %g seconds", least, most), func(given string) (string, bool) {
		n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(given, "s")), 64)
		return strconv.FormatFloat(n, 'f', -1, 64), err == nil && least <= n && n <= most
	}}
}

// size takes a number of bytes, or of K, M, G or T, with B or iB after it or not. Each is 1024 times the last.
func size(least, most string) Kind {
	return Kind{fmt.Sprintf("%s to %s bytes", least, most), func(given string) (string, bool) {
		value := spellSize(given)
		return value, bytesOf(least) <= bytesOf(value) && bytesOf(value) <= bytesOf(most)
	}}
}

func spellSize(given string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.ReplaceAll(given, " ", "")), "IB"), "B")
}

// Bytes reads a size as the settings do, for a flag. It returns 0 for what is no size.
func Bytes(given string) float64 { return bytesOf(spellSize(given)) }

// bytesOf returns 0 for what is no size.
func bytesOf(value string) float64 {
	const units = "KMGT"
	power := 0
	if value != "" {
		power = strings.IndexByte(units, value[len(value)-1]) + 1
	}
	number, _ := strconv.ParseFloat(value[:len(value)-min(power, 1)], 64)
	return math.Ldexp(number, 10*power)
}

// unless turns the word that stands for no value into "".
func unless(word, value string) string {
	if value == word {
		return ""
	}
	return value
}

func numberOr(automatic int, value string) int {
	if n, err := strconv.Atoi(value); err == nil {
		return n
	}
	return automatic
}
