// Package records reads what pmr's own tools leave behind them, in the layout of cbind/tools/record.h.
//
// A record lies in memory that outlives its process. It may be read at any time, so two of its
// figures can be one call apart. A program may also have written over it, so no number in it is trusted.
package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"pmr/core/internal/symbols"
)

// Record is what one instance of a tool saw in one process.
type Record struct {
	Tool     string
	Instance int // 0, unless PMR_TOOLS lists the tool several times
	Rank     int
	Ranks    int // 0 if the process never joined; negative if its launcher does not tell
	Host     string
	Command  []string

	Start  time.Time     // by its host's clock
	Length time.Duration // from Start until the process ended or was last seen
	Closed bool          // the tool was stopped in good order

	FirstTick       uint64 // at Start
	TickNanoseconds float64

	CallNames []string // by pmr_call, without "pmr_"
	Sites     map[uint32]Site
	Entries   []Entry // the tool's own, in order
}

// Site is a place in the program. Object and Address are set only for compiled code with no known line.
type Site struct {
	File     string
	Line     int
	Function string
	Object   string
	Address  uint64
}

// Entry is what a tool gave record_add, as it now stands.
type Entry struct {
	Kind uint32
	Data []byte
}

// Decode fills a struct that has the layout of the entry's, or of its start.
func (e Entry) Decode(into any) bool {
	_, err := binary.Decode(e.Data, binary.NativeEndian, into)
	return err == nil
}

// Duration converts a number of ticks. One that is negative, since two cores' counters differ, gives 0.
func (r *Record) Duration(ticks uint64) time.Duration {
	return time.Duration(min(float64(max(int64(ticks), 0))*r.TickNanoseconds, float64(longest)))
}

// SinceStart converts a reading of record_now.
func (r *Record) SinceStart(tick uint64) time.Duration { return r.Duration(tick - r.FirstTick) }

// CallName returns the name of a pmr_call, such as "barrier".
func (r *Record) CallName(call uint32) string {
	if int(call) < len(r.CallNames) && r.CallNames[call] != "" {
		return r.CallNames[call]
	}
	return "unknown"
}

// Text returns a C string that an array holds.
func Text(array []byte) string {
	text, _, _ := bytes.Cut(array, []byte{0})
	return string(text)
}

const (
	magic       = "pmr-rec1"
	lineBytes   = 64
	headerBytes = 3 * lineBytes
	longest     = 10 * 365 * 24 * time.Hour
)

const (
	commandKind = iota + 1
	callNamesKind
	siteKind
	// OwnKinds is the first kind of entry that a tool may use.
	OwnKinds = 16
)

type header struct {
	Magic                         [8]byte
	Capacity, Used                int64
	Tool                          [16]byte
	Instance, Rank, Ranks, Closed int32
	FirstTick                     uint64
	FirstMonotonic, FirstReal     int64
	LastTick, TickLength          uint64
	Host                          [96]byte
}

type siteEntry struct {
	Number                     uint32
	Line                       int32
	Address                    uint64
	ObjectBytes, ObjectChanged int64
}

// Reader reads records on a host that has their programs. It remembers the lines that it has found,
// and is for one goroutine at a time.
type Reader struct{ symbols symbols.Table }

var errDamaged = errors.New("it is cut short or damaged")

// read returns those of a file's records that the tools made. lastSeen, unless nil, says how long a
// process that has not closed its record was alive, by CLOCK_MONOTONIC.
func (reader *Reader) read(file io.ReaderAt, size int64, tools []string, lastSeen func() time.Duration) ([]Record, error) {
	var found []Record
	for offset := int64(0); offset < size; {
		var h header
		if binary.Read(io.NewSectionReader(file, offset, headerBytes), binary.NativeEndian, &h) != nil ||
			h.Capacity < headerBytes || h.Used > min(h.Capacity, size-offset) {
			return found, errDamaged
		}
		if string(h.Magic[:]) == magic && h.Used >= headerBytes && slices.Contains(tools, Text(h.Tool[:])) {
			entries := make([]byte, h.Used-headerBytes)
			if _, err := file.ReadAt(entries, offset+headerBytes); err != nil {
				return found, err
			}
			r := h.record()
			if !r.Closed && lastSeen != nil {
				r.Length = max(r.Length, lastSeen()-time.Duration(h.FirstMonotonic))
			}
			reader.split(entries, &r)
			found = append(found, r)
		}
		offset += min(h.Capacity, size-offset)
	}
	return found, nil
}

func (h *header) record() Record {
	r := Record{
		Tool: Text(h.Tool[:]), Instance: int(h.Instance), Rank: int(h.Rank), Ranks: int(h.Ranks), Host: Text(h.Host[:]),
		Start: time.Unix(0, h.FirstReal), Closed: h.Closed != 0,
		FirstTick: h.FirstTick, TickNanoseconds: float64(h.TickLength) / (1 << 32), Sites: map[uint32]Site{},
	}
	r.Length = r.SinceStart(h.LastTick)
	return r
}

func (reader *Reader) split(entries []byte, r *Record) {
	const prefix = 8
	for len(entries) >= prefix {
		kind, length := binary.NativeEndian.Uint32(entries), int(binary.NativeEndian.Uint32(entries[4:]))
		if length > len(entries)-prefix {
			return
		}
		switch entry := (Entry{kind, entries[prefix : prefix+length]}); {
		case kind == commandKind:
			r.Command = words(entry.Data)
		case kind == callNamesKind:
			r.CallNames = words(entry.Data)
		case kind == siteKind:
			reader.addSite(entry, r)
		case kind >= OwnKinds:
			r.Entries = append(r.Entries, entry)
		}
		entries = entries[min((prefix+length+lineBytes-1)/lineBytes*lineBytes, len(entries)):]
	}
}

func words(data []byte) []string {
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

func (reader *Reader) addSite(entry Entry, r *Record) {
	var fixed siteEntry
	if !entry.Decode(&fixed) {
		return
	}
	names := words(entry.Data[binary.Size(fixed):])
	if len(names) != 3 {
		return
	}
	site := Site{File: names[0], Line: max(int(fixed.Line), 0), Function: names[1]}
	if object := names[2]; object != "" {
		place := reader.symbols.Find(symbols.Object{Path: object, Bytes: fixed.ObjectBytes, Changed: fixed.ObjectChanged}, fixed.Address)
		if site = (Site{File: place.File, Line: place.Line, Function: place.Function}); site.Line == 0 {
			site.Object, site.Address = object, fixed.Address
		}
	}
	r.Sites[fixed.Number] = site
}
