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
	Provider string // "auto" or "shm"
	Direct   bool
	CMA      bool
	SIMD     bool
	Debug    bool

	Topology       string        // a file's path, or ""
	TCPInterface   string        // names and subnets, separated by commas, or ""
	ConnectTimeout time.Duration // for reaching a rank on another host
	VerbsDevice    string        // names, separated by commas, or ""
	VerbsPort      int           // 0 finds one
	VerbsGID       int           // an index; -1 finds one
	VerbsMTU       int           // in bytes; 0 takes the port's
	OFIProvider    string        // libfabric's name for it, or ""
	OFIAnyProvider bool          // ofi is forced, so a provider without hardware will do
}

// The variables that the launcher gives each rank.
const (
	RankName     = "PMR_RANK"
	SizeName     = "PMR_SIZE"
	LauncherName = "PMR_LAUNCHER"
	SecretName   = "PMR_SECRET"
)

const prefix = "PMR_"

// Declaration describes one setting.
type Declaration struct {
	Name    string
	Values  []string
	Default string
	Help    string
	store   func(s *Settings, value string)
}

// Declarations lists every setting that a user may choose.
var Declarations = []Declaration{
	{"PMR_PROVIDER", []string{"auto", "shm"}, "auto",
		"the provider between all distinct ranks; auto takes the first that reaches the peer",
		func(s *Settings, value string) { s.Provider = value }},
	{"PMR_DIRECT", []string{"0", "1"}, "1",
		"0 sends every call through cgo, without the faster direct entry",
		func(s *Settings, value string) { s.Direct = value == "1" }},
	{"PMR_CMA", []string{"0", "1"}, "1",
		"0 never uses Cross-Memory Attach for large messages",
		func(s *Settings, value string) { s.CMA = value == "1" }},
	{"PMR_SIMD", []string{"auto", "portable"}, "auto",
		"portable reduces without the AVX2 kernels, to the same bits",
		func(s *Settings, value string) { s.SIMD = value == "auto" }},
	{"PMR_DEBUG", []string{"0", "1"}, "0",
		"1 logs each link's provider to stderr",
		func(s *Settings, value string) { s.Debug = value == "1" }},
}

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
	return loaded, nil
}

// Value returns the setting's value in environ, spelled as in Values.
func (d Declaration) Value(environ []string) (string, error) {
	given := Lookup(environ, d.Name)
	value := strings.ToLower(strings.TrimSpace(given))
	if value == "" {
		return d.Default, nil
	}
	if !slices.Contains(d.Values, value) {
		return "", fault.New(fault.Setting, "%s=%q is not a known value; use %s (the default is %s)",
			d.Name, given, strings.Join(d.Values, " or "), d.Default)
	}
	return value, nil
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
	return name == RankName || name == SizeName || name == LauncherName || name == SecretName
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
