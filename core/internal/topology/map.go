package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pmr/core/internal/hostname"
)

// Map is what a topology file says. A nil Map stands for no file.
type Map struct {
	hosts   map[string]*host   // by the longest name that the file has for each
	byShort map[string][]*host // by the name's first label
}

type host struct {
	name   string
	number int              // in the order of names, so the order of lines does not matter
	ports  map[string]entry // by portKey
}

func newMap(entries []entry) (*Map, error) {
	m := &Map{hosts: map[string]*host{}, byShort: map[string][]*host{}}
	for _, e := range entries { // first, so that a short name finds its host on any line
		if e.host != hostname.Short(e.host) && m.hosts[e.host] == nil {
			m.add(e.host)
		}
	}
	for _, e := range entries {
		if err := m.enter(e); err != nil {
			return nil, fmt.Errorf("line %d: %w", e.line, err)
		}
	}
	for number, h := range slices.SortedFunc(maps.Values(m.hosts), func(a, b *host) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name)) // node9, node10
	}) {
		h.number = number
	}
	return m, nil
}

func (m *Map) add(name string) *host {
	h := &host{name: name, ports: map[string]entry{}}
	m.hosts[name] = h
	m.byShort[hostname.Short(name)] = append(m.byShort[hostname.Short(name)], h)
	return h
}

func (m *Map) enter(e entry) error {
	if namesakes := m.byShort[e.host]; len(namesakes) > 1 {
		return fmt.Errorf("%s may be %s or %s; write its full name", e.host, namesakes[0].name, namesakes[1].name)
	}
	h := m.find(e.host)
	if h == nil {
		h = m.add(e.host)
	}
	switch earlier, listed := h.ports[portKey(e.port)]; {
	case listed && earlier.switchName != e.switchName:
		return fmt.Errorf("port %s of %s is on %s, but line %d puts it on %s; remove one of them",
			e.port, e.host, e.switchName, earlier.line, earlier.switchName)
	case !listed && len(h.ports) == maxPorts:
		return fmt.Errorf("%s is past the limit of %d ports", e.host, maxPorts)
	case !listed:
		h.ports[portKey(e.port)] = e
	}
	return nil
}

// find matches a short name to a full one, either way round, but not two full names that differ.
func (m *Map) find(hostName string) *host {
	if m == nil {
		return nil
	}
	name := hostname.Key(hostName)
	if namesakes := m.byShort[name]; len(namesakes) == 1 {
		return namesakes[0]
	}
	return cmp.Or(m.hosts[name], m.hosts[hostname.Short(name)])
}

// Lists reports whether the file has a line for this host. With no file, no host is missing.
func (m *Map) Lists(hostName string) bool { return m == nil || m.find(hostName) != nil }

// Site returns the place of the rank that is number lane on its host.
func (m *Map) Site(hostName string, lane int) Site {
	site := Site{Host: hostName, Lane: lane}
	if h := m.find(hostName); h != nil {
		site.Number, site.Switches = h.number, map[string]string{}
		for _, e := range h.ports {
			site.Switches[e.port] = e.switchName
		}
	}
	return site
}

// Digest is a short text that is equal for files that say the same, and "" for no file.
func (m *Map) Digest() string {
	if m == nil {
		return ""
	}
	var lines []string
	for _, h := range m.hosts {
		for port, e := range h.ports {
			lines = append(lines, h.name+" "+port+" "+e.switchName)
		}
	}
	slices.Sort(lines)
	return digest(strings.Join(lines, "\n"))
}
