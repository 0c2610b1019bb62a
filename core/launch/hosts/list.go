package hosts

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"pmr/core/internal/hostname"
)

var (
	errNoHost       = errors.New("no host is named")
	errTooManyHosts = fmt.Errorf("the hosts are past the limit of %d", maxHosts)
)

// unset stands for a number that a list does not give. Zero slots keep ranks off a host.
const unset = -1

// entry is what one mention of a host says of it.
type entry struct {
	user, name      string
	slots, maxSlots int
}

// host sums up the entries that name it.
type host struct {
	user, name string
	local      bool
	slots      int
	capped     bool // by a max_slots
	most       int  // ranks, if capped
}

func (h host) String() string {
	if h.user == "" {
		return h.name
	}
	return h.user + "@" + h.name
}

// list holds hosts in the order of their first mention.
type list struct {
	own      ownNames
	hosts    []host
	index    map[[2]string]int // by user and key; the launcher's host has neither
	mentions int
	warnings []string
}

func newList(own ownNames) *list { return &list{own: own, index: map[[2]string]int{}} }

func (l *list) add(e entry) error {
	if err := checkHost(e.name); err != nil {
		return err
	}
	if l.mentions++; l.mentions > maxMentions {
		return fmt.Errorf("the names, with their repeats, are past the limit of %d; write each host once, as HOST:SLOTS", maxMentions)
	}
	key := [2]string{e.user, hostname.Key(e.name)}
	local := e.user == "" && l.own.include(key[1])
	if local {
		key[1] = ""
	}
	i, known := l.index[key]
	if !known {
		if i = len(l.hosts); i == maxHosts {
			return errTooManyHosts
		}
		l.index[key] = i
		l.hosts = append(l.hosts, host{user: e.user, name: e.name, local: local})
	}
	h := &l.hosts[i]
	// ssh matches its Host lines letter for letter, so a name stays as typed. Of two spellings, lower case is the likelier.
	if e.name == strings.ToLower(h.name) {
		h.name = e.name
	}
	switch {
	case e.slots == unset && e.maxSlots == unset:
		e.slots = 1
	case e.slots == unset:
		e.slots = e.maxSlots
	case e.maxSlots != unset && e.maxSlots < e.slots:
		return fmt.Errorf("%s has %d slots, more than its max_slots of %d", e.name, e.slots, e.maxSlots)
	}
	h.slots += e.slots
	h.most += max(e.slots, e.maxSlots)
	h.capped = h.capped || e.maxSlots != unset
	return nil
}

// addItems adds a list such as a,b:4,n[01-04]:2. Each item takes what shared says, and may not say it again.
func (l *list) addItems(text string, shared entry) error {
	items := splitList(text)
	if len(items) == 0 {
		return errNoHost
	}
	for _, item := range items {
		e, err := parseItem(item, shared)
		if err != nil {
			return err
		}
		names, err := expand(e.name)
		if err != nil {
			return err
		}
		for _, e.name = range names {
			if isNumber(e.name) { // ssh would take it for an address
				return fmt.Errorf("%.40s is a number, not a host; write a host's slots as in node1:4", e.name)
			}
			if err := l.add(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// parseItem reads [USER@]HOST[:SLOTS] into e. The host may hold ranges, or be an IPv6 address.
func parseItem(item string, e entry) (entry, error) {
	switch item[0] {
	case '^':
		return e, fmt.Errorf("pmr does not exclude hosts with ^, as in %.80q; leave the host out", item)
	case '+':
		return e, fmt.Errorf("pmr does not read Open MPI's relative hosts, such as %.80q; write the host's name", item)
	}
	e.name = item
	if at := strings.LastIndex(item, "@"); at >= 0 {
		if err := e.setUser(item[:at]); err != nil {
			return e, err
		}
		e.name = item[at+1:]
	}
	// In a bare IPv6 address, the last colon belongs to the address.
	if colon := strings.LastIndex(e.name, ":"); colon >= 0 && (strings.Count(e.name, ":") == 1 || strings.HasSuffix(e.name[:colon], "]")) {
		if err := setCount(&e.slots, "slots", e.name[colon+1:]); err != nil {
			return e, fmt.Errorf("in %.80q, %w", item, err)
		}
		e.name = e.name[:colon]
	}
	if inner := strings.Trim(e.name, "[]"); e.name == "["+inner+"]" {
		if _, err := netip.ParseAddr(inner); err == nil || strings.Contains(inner, ":") {
			e.name = inner
		}
	}
	return e, nil
}

func (e *entry) setUser(user string) error {
	if e.user != "" && e.user != user {
		return fmt.Errorf("there are two users, %q and %.40q", e.user, user)
	}
	e.user = user
	return checkName("user", user, "@") // a directory's users are written name@domain
}

func setCount(count *int, what, text string) (err error) {
	if *count != unset {
		return fmt.Errorf("the %s are given twice", what)
	}
	*count, err = parseSlots(text)
	return err
}

func (l *list) warn(message string) {
	if !slices.Contains(l.warnings, message) {
		l.warnings = append(l.warnings, message)
	}
}

// onlyHere reports whether the list names the launcher's host and no other.
func (l *list) onlyHere() bool { return len(l.hosts) == 1 && l.hosts[0].local }
