// Package symbols finds the source lines of addresses in compiled programs.
package symbols

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
)

// Object is an executable or a shared library, with the size and the time of change that it had when it ran.
type Object struct {
	Path           string
	Bytes, Changed int64
}

// Place is where an address lies. Without debugging information it has only Function, as "solve+0x1a";
// and nothing if the object is stripped, missing, or has changed since it ran.
type Place struct {
	File     string
	Line     int
	Function string
}

// Table remembers the objects that it has read. The zero value is ready, for one goroutine at a time.
type Table struct{ objects map[Object]*contents }

type contents struct {
	functions []elf.Symbol
	sources   *sources // nil without debugging information
	found     map[uint64]Place
}

// Find returns the place in the user's own code: what was inlined from pmr's headers and modules is passed over.
func (t *Table) Find(object Object, address uint64) Place {
	defer func() { _ = recover() }() // the parsers may panic at a malformed file, which must not end a job
	if t.objects == nil {
		t.objects = map[Object]*contents{}
	}
	c := t.objects[object]
	if c == nil {
		c = load(object)
		t.objects[object] = c
	}
	place, known := c.found[address]
	if !known {
		place = c.find(address)
		c.found[address] = place
	}
	return place
}

func load(object Object) *contents {
	c := &contents{found: map[uint64]Place{}}
	status, err := os.Stat(object.Path)
	if err != nil || !status.Mode().IsRegular() || status.Size() != object.Bytes || status.ModTime().UnixNano() != object.Changed {
		return c
	}
	file, err := elf.Open(object.Path)
	if err != nil {
		return c
	}
	defer func() { _ = file.Close() }()
	static, _ := file.Symbols()
	dynamic, _ := file.DynamicSymbols()
	c.functions = slices.DeleteFunc(append(static, dynamic...), func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC })
	if data, err := file.DWARF(); err == nil {
		c.sources = newSources(data)
	}
	return c
}

func (c *contents) find(address uint64) (place Place) {
	if c.sources != nil {
		place = c.sources.find(address)
	}
	if place.Line != 0 && place.Function != "" {
		return place
	}
	index := slices.IndexFunc(c.functions, func(s elf.Symbol) bool { return address-s.Value < s.Size })
	switch {
	case index >= 0 && place.Line != 0:
		place.Function = c.functions[index].Name
	case index >= 0:
		place = Place{Function: fmt.Sprintf("%s+%#x", c.functions[index].Name, address-c.functions[index].Value)}
	}
	return place
}
