package topology

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"pmr/core/internal/fault"
	"pmr/core/internal/hostname"
	"pmr/core/internal/textfile"
)

// Users keep these files, so every later release must read version 1 as this one does.
const (
	versionWord  = "pmr-topology"
	version      = "1"
	maxFileMiB   = 8
	maxNameBytes = 255
	lineForm     = "HOST PORT SWITCH, as in `node01 mlx5_0:1 switch1`"
)

// entry is a line that puts a port on a switch.
type entry struct {
	line                   int
	host, port, switchName string
}

// Load reads a topology file. The path "" gives a nil Map.
func Load(path string) (*Map, error) {
	if path == "" {
		return nil, nil
	}
	var m *Map
	text, err := readFile(path)
	if err == nil {
		m, err = parse(text)
	}
	if err != nil {
		return nil, fault.New(fault.Setting, "PMR_TOPOLOGY=%q: %v", path, err)
	}
	return m, nil
}

func readFile(path string) (string, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%w; give a path that every host can read", failure.Err)
	}
	defer func() { _ = file.Close() }()
	if status, err := file.Stat(); err != nil || !status.Mode().IsRegular() {
		return "", errors.New("not a regular file; every rank reads it, so a directory, a pipe or a device will not do")
	}
	return textfile.Read(file, maxFileMiB)
}

func parse(text string) (*Map, error) {
	var entries []entry
	number := 0
	for line := range strings.Lines(text) {
		number++
		e, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if e.line = number; e.host != "" {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("the file lists no port; write lines of " + lineForm)
	}
	return newMap(entries)
}

// parseLine returns the zero entry for a line that lists no port.
func parseLine(line string) (entry, error) {
	fields := strings.Fields(line)
	if comment := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); comment >= 0 {
		fields = fields[:comment]
	}
	for i, field := range fields {
		switch {
		case len(field) > maxNameBytes:
			return entry{}, fmt.Errorf("%.20q... is past the limit of %d bytes for a name", field, maxNameBytes)
		case !utf8.ValidString(field) || strings.ContainsFunc(field, func(r rune) bool { return !unicode.IsPrint(r) }):
			return entry{}, fmt.Errorf("%q has a character that is invisible or not UTF-8; type it again", field)
		case strings.Contains(field, "#"):
			return entry{}, fmt.Errorf("%q has a # in it; a comment needs a space before it, and a name cannot hold one", field)
		}
		fields[i] = strings.ToLower(field)
	}
	switch {
	case len(fields) == 0 || slices.Equal(fields, []string{"host", "port", "switch"}):
		return entry{}, nil
	case len(fields) == 2 && fields[0] == versionWord:
		if fields[1] != version {
			return entry{}, fmt.Errorf("the format's version is %q, and this pmr reads only %s; use a later pmr", fields[1], version)
		}
		return entry{}, nil
	case len(fields) < 3 || strings.Contains(fields[2], "=") ||
		slices.ContainsFunc(fields[3:], func(field string) bool { return strings.Index(field, "=") < 1 }):
		return entry{}, fmt.Errorf("%.80q is not three names with spaces between them; write %s", strings.TrimSpace(line), lineForm)
	case !isName(fields[0]):
		return entry{}, fmt.Errorf("%q is not a host's name; give each host its own lines of %s", fields[0], lineForm)
	case !isPort(fields[1]):
		return entry{}, fmt.Errorf("%q is not a port; write an interface such as eth0, or an RDMA port such as mlx5_0:1", fields[1])
	}
	return entry{host: hostname.Key(fields[0]), port: fields[1], switchName: fields[2]}, nil
}

func isName(text string) bool {
	return text != "" && text[0] != '.' && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

func isPort(text string) bool {
	device, number, numbered := strings.Cut(portKey(text), ":")
	return isName(device) && (!numbered || number != "" && number[0] != '0' && strings.Trim(number, "0123456789") == "")
}
