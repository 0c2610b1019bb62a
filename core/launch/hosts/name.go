package hosts

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"pmr/core/internal/hostname"
)

const (
	digits         = "0123456789"
	nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits + "_.-"
)

// checkName refuses what ssh or srun could read as an option, or a shell as anything but a word.
func checkName(what, name, alsoAllowed string) error {
	rest := strings.TrimLeft(name, nameCharacters+alsoAllowed)
	stranger, _ := utf8.DecodeRuneInString(rest)
	switch {
	case name == "":
		return fmt.Errorf("a %s name is missing", what)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%.20q... is past the limit of %d bytes for a name", name, maxNameBytes)
	case name[0] == '-' || name[0] == '.':
		return fmt.Errorf("%q is not a %s name: it begins with %q", name, what, name[:1])
	case rest != "" && stranger == utf8.RuneError:
		return fmt.Errorf("%q is not a %s name: it has a byte that is not UTF-8", name, what)
	case rest != "":
		return fmt.Errorf("%q is not a %s name: it has %+q, where only letters, digits, dots, - and _ may be", name, what, string(stranger))
	}
	return nil
}

func checkHost(name string) error {
	if !strings.Contains(name, ":") {
		return checkName("host", name, "")
	}
	if _, err := netip.ParseAddr(name); err != nil {
		return fmt.Errorf("%.80q is neither HOST:SLOTS nor an IPv6 address", name)
	}
	return checkName("host", name, ":%")
}

// ownNames are the keys by which the launcher's host is known.
type ownNames []string

func (own ownNames) include(key string) bool {
	if address, err := netip.ParseAddr(key); err == nil && address.IsLoopback() || key == "localhost" || key == "localhost.localdomain" {
		return true
	}
	for _, name := range own {
		if hostname.Same(key, name) {
			return true
		}
	}
	return false
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

func parseSlots(text string) (int, error) {
	if text == "" {
		return 0, errors.New("the number of slots is missing")
	}
	if !isNumber(text) {
		return 0, fmt.Errorf("%.40q is not a number of slots; write a whole number, such as 4", text)
	}
	slots, err := strconv.Atoi(text)
	if err != nil || slots > maxSlots {
		return 0, fmt.Errorf("%.40s slots are past the limit of %d", text, maxSlots)
	}
	return slots, nil
}
