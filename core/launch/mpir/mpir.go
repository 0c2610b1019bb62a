// Package mpir shows a job to parallel debuggers, through the MPIR Process Acquisition Interface.
// That is a set of global variables, so it serves one job in a process's life.
package mpir

/*
#cgo CFLAGS: -g
#include <stdlib.h>
#include "mpir.h"
*/
import "C"

import (
	"unsafe"

	"pmr/core/launch"
)

// starter keeps the table in C's memory, and never frees it: a debugger may read at any moment.
type starter struct {
	table []C.MPIR_PROCDESC
	names map[string]*C.char // a debugger reads a name only once if its address repeats
}

// New returns the Debugger for a job of that many ranks.
func New(ranks int) launch.Debugger {
	s := &starter{names: map[string]*C.char{}}
	s.table = unsafe.Slice((*C.MPIR_PROCDESC)(C.malloc(C.size_t(ranks)*C.sizeof_MPIR_PROCDESC)), ranks)
	for rank := range ranks {
		s.Describe(rank, "", "", 0)
	}
	return s
}

func (s *starter) Present() bool { return C.mpir_being_debugged() != 0 }

func (s *starter) Describe(rank int, host, program string, pid int) {
	entry := &s.table[rank]
	entry.host_name, entry.executable_name, entry.pid = s.name(host), s.name(program), C.int(pid)
}

func (s *starter) Spawned() { C.mpir_spawned(unsafe.SliceData(s.table), C.int(len(s.table))) }

func (s *starter) Aborting(reason string) { C.mpir_aborting(s.name(reason)) }

func (s *starter) name(text string) *C.char {
	if s.names[text] == nil {
		s.names[text] = C.CString(text)
	}
	return s.names[text]
}
