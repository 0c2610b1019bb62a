// Package settings declares and reads the PMR_* environment variables.
package settings

import (
	"slices"
	"strings"
	"time"

	"pmr/core/internal/fault"
)

// Settings are the user's choices, with defaults filled in.
type Settings struct {
	Provider  string   // "auto", or the one that is forced
	Cluster   string   // "auto", or a kind of cluster
	Providers []string // those allowed between distinct ranks, in order of preference
	ChosenBy  string   // the setting that narrowed Providers, as "PMR_CLUSTER=qpace3", or ""

	Direct bool
	CMA    bool
	SIMD   bool
	Debug  bool

	HasTools bool

	MessagePool   uintptr // bytes for tagged messages that nobody has asked for yet
	HeapAllocator string  // "auto", "buddy" or "ptmalloc"

	Topology       string        // a file's path, or ""
	TCPInterface   string        // names and subnets, separated by commas, or ""
	ConnectTimeout time.Duration // for reaching a rank on another host
	SilenceTimeout time.Duration // within which a host that stops answering is reported
	VerbsDevice    string        // names, separated by commas, or ""
	VerbsPort      int           // 0 finds one
	VerbsGID       int           // an index; -1 finds one
	VerbsMTU       int           // in bytes; 0 takes the port's
	OFIProvider    string        // libfabric's name for it, or ""
	PMIxLibrary    string        // a file's path, or ""
	OFIAnyProvider bool          // ofi is forced, so a provider without hardware will do
}

// The variables that the launcher gives each rank.
const (
	RankName     = "PMR_RANK"
	SizeName     = "PMR_SIZE"
	LauncherName = "PMR_LAUNCHER"
	SecretName   = "PMR_SECRET"
	DoorName     = "PMR_LAUNCHER_FD"
	SpoolName    = "PMR_RECORDS_FD"
	HoldName     = "PMR_HOLD" // only for a rank that is to wait for a debugger
)

// TraceCallsName is the setting that cbind/tools/trace reads, and MostTraceCalls its largest value.
const (
	TraceCallsName = "PMR_TRACE_CALLS"
	MostTraceCalls = 1 << 26
)

// PMIxLibraryName is the setting that errors about libpmix point to.
const PMIxLibraryName = "PMR_PMIX_LIBRARY"

// ToolsName is the setting to which the launcher adds the tools that its flags ask for.
const ToolsName = "PMR_TOOLS"

// Tools gives the entries in a value of that setting, as cbind/front/tools.c reads them.
func Tools(value string) (tools []string) {
	for entry := range strings.SplitSeq(value, ":") {
		if tool := strings.TrimSpace(entry); tool != "" && !strings.EqualFold(tool, none) {
			tools = append(tools, tool)
		}
	}
	return tools
}

const prefix = "PMR_"

// Load reads the settings. The environment is passed in because os.Getenv is stale in a library.
func Load(environ []string) (Settings, error) {
	for _, name := range unknownNames(environ) {
		if meant := suggest(name); meant != "" {
			return Settings{}, fault.New(fault.Setting, "%q is not a setting; did you mean %s?", name, meant)
		}
	}
	var loaded Settings
	for _, declared := range Declarations {
		value, err := declared.Value(environ)
		if err != nil {
			return Settings{}, err
		}
		declared.store(&loaded, value)
	}
	if err := loaded.chooseProviders(); err != nil {
		return Settings{}, err
	}
	return loaded, nil
}

// Defaults returns the settings of an empty environment.
func Defaults() Settings {
	defaults, _ := Load(nil)
	return defaults
}

// Ignored returns the PMR_* names in environ that are neither pmr's nor typos of them.
func Ignored(environ []string) []string {
	return slices.DeleteFunc(unknownNames(environ), func(name string) bool { return suggest(name) != "" })
}

// Lookup returns a variable's value, or "". As with getenv, the first entry wins.
func Lookup(environ []string, name string) string {
	for _, entry := range environ {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// SetByLauncher reports whether the launcher gives each rank this variable.
func SetByLauncher(name string) bool {
	return name == RankName || name == SizeName || name == LauncherName || name == SecretName || name == DoorName ||
		name == SpoolName || name == HoldName
}

func unknownNames(environ []string) []string {
	var names []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, prefix) && !SetByLauncher(name) &&
			!slices.ContainsFunc(Declarations, func(d Declaration) bool { return d.Name == name }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
