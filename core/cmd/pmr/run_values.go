package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"pmr/core/launch/hosts"
)

// count is a flag's positive number. It is always decimal: `seq -w` writes ten as 010.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "number" }

func (c *count) Set(text string) error {
	number, err := strconv.Atoi(text)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("out of range")
	case err != nil || number < 1:
		return errors.New("expected a whole number, 1 or more")
	}
	*c = count(number)
	return nil
}

// duration is a flag's length of time. A bare number is seconds, as in PMR_CONNECT_TIMEOUT.
type duration time.Duration

func (d *duration) String() string { return time.Duration(*d).String() }
func (d *duration) Type() string   { return "time" }

func (d *duration) Set(text string) error {
	if strings.Trim(text, "0123456789.+-") == "" {
		text += "s"
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("expected a time, such as 30s, 500ms or 2m")
	}
	*d = duration(length)
	return nil
}

// order is the value of --map-by.
type order hosts.Order

func (o *order) String() string { return string(*o) }
func (o *order) Type() string   { return "order" }

func (o *order) Set(text string) error {
	switch name := strings.ToLower(text); {
	case name == string(hosts.Block) || name == string(hosts.RoundRobin):
		*o = order(name)
		return nil
	case name == "node" || name == "cyclic":
		return fmt.Errorf("write %s for %s", hosts.RoundRobin, name)
	case strings.HasPrefix(name, "ppr:"):
		return errors.New("write --ranks-per-host N for ppr:N:node")
	}
	return fmt.Errorf("expected %s or %s", hosts.Block, hosts.RoundRobin)
}

// commandLine is a command, split as a shell would split it. Nothing in it is expanded.
type commandLine []string

func (w *commandLine) String() string { return shellquote.Join(*w...) }
func (w *commandLine) Type() string   { return "command" }

func (w *commandLine) Set(text string) (err error) {
	if *w, err = shellquote.Split(text); err != nil {
		return errors.New(strings.ToLower(err.Error()))
	}
	if len(*w) == 0 {
		return errors.New("expected a command, such as 'ssh -p 2222'")
	}
	return new(programPath).Set((*w)[0])
}

// programPath is a program's path or name.
type programPath string

func (p *programPath) String() string { return string(*p) }
func (p *programPath) Type() string   { return "path" }

func (p *programPath) Set(text string) error {
	if text == "" || text[0] == '-' {
		return errors.New("it must begin with a program's name or path")
	}
	*p = programPath(text)
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// export applies the values of -x to environ, and returns it with the names that travel.
func export(environ, requests []string) (_, names []string, err error) {
	for _, request := range requests {
		name, _, assigns := strings.Cut(request, "=")
		sets := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
		switch {
		case !variableName.MatchString(name):
			return nil, nil, fmt.Errorf("-x: %q is not a variable's name; write -x NAME or -x NAME=VALUE, once for each variable", name)
		case assigns:
			environ = append(slices.DeleteFunc(environ, sets), request)
		case !slices.ContainsFunc(environ, sets):
			return nil, nil, fmt.Errorf("-x %s: the variable is not set; export it, or write -x %[1]s=VALUE", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return environ, names, nil
}
