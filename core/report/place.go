package report

import (
	"fmt"
	"strings"

	"pmr/core/internal/words"
)

// Place says where the site is: "file:line", or failing that "object+0xaddress".
func (s Site) Place() string { return s.placeIn(s.path()) }

func (s Site) path() string {
	if s.File != "" {
		return s.File
	}
	return s.Object
}

func (s Site) placeIn(path string) string {
	switch {
	case s.File != "" && s.Line > 0:
		return fmt.Sprintf("%s:%d", path, s.Line)
	case s.File != "":
		return path
	case s.Object != "":
		return fmt.Sprintf("%s+%#x", path, s.Address)
	}
	return "(unknown place)"
}

// onLine drops what tells apart a compiler's copies of one line.
func (s Site) onLine() Site {
	if s.File != "" && s.Line > 0 {
		s.Object, s.Address = "", 0
	}
	return s
}

// shortPaths maps each path to the fewest of its last elements that no other path ends in.
type shortPaths map[string]string

func shortenPaths(sites []Site) shortPaths {
	short, endings := shortPaths{}, map[string]int{}
	for _, site := range sites {
		short[site.path()] = site.path()
	}
	for path := range short {
		for _, ending := range endingsOf(path) {
			endings[ending]++
		}
	}
	for path := range short {
		for _, ending := range endingsOf(path) {
			if endings[ending] == 1 && ending != "" {
				short[path] = ending
				break
			}
		}
	}
	return short
}

// endingsOf lists "c", "b/c" and "a/b/c" for the last of these.
func endingsOf(path string) []string {
	var endings []string
	for end := len(path); end >= 0; {
		end = strings.LastIndexByte(path[:end], '/')
		endings = append(endings, path[end+1:])
	}
	return endings
}

// place is a site's place for people to read.
func (short shortPaths) place(site Site) string {
	return words.Shorten(words.Plain(site.placeIn(short[site.path()])), longestName)
}

// longestName bounds the width that one of the program's names takes in a table.
const longestName = 61

func name(text string) string { return words.Shorten(words.Plain(text), longestName) }
