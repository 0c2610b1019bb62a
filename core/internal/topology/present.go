package topology

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// PresentPorts lists this host's network interfaces and RDMA ports, up or down.
func PresentPorts() []string {
	var names []string
	interfaces, _ := net.Interfaces() // a failure costs only a needless warning
	for _, device := range interfaces {
		names = append(names, device.Name)
	}
	const devices = "/sys/class/infiniband/"
	paths, _ := filepath.Glob(devices + "*/ports/*") // the pattern is valid
	for _, path := range paths {
		names = append(names, strings.Replace(strings.TrimPrefix(path, devices), "/ports/", ":", 1))
	}
	return names
}

// Doubt returns a warning if the file gives this host ports that are not present, or else "".
func (s Site) Doubt(present []string) string {
	absent := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Switches)), func(listed string) bool {
		return slices.ContainsFunc(present, func(name string) bool { return portKey(name) == portKey(listed) })
	})
	if len(absent) == 0 {
		return ""
	}
	return fmt.Sprintf("PMR_TOPOLOGY lists %s for %s, which has no such interface or RDMA port; write lines of %s, with ports out of: %s",
		strings.Join(absent, ", "), s.Host, lineForm, strings.Join(present, ", "))
}
