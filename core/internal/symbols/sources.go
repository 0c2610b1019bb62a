package symbols

import (
	"debug/dwarf"
	"path/filepath"
	"regexp"
	"slices"
)

// ownFile matches the files of pmr's that are compiled into a user's program, and those of C++'s library, which stands between.
var ownFile = regexp.MustCompile(`(^|/)(pmr(_mpi|_mpi_pairs|_pairs|_compat\w*)?\.(h|hpp|f90)|shmem(x|x_mpi|_generic|_deprecated)?\.h)$` +
	`|/include/([^/]+/)?c\+\+/`)

// sources is an object's debugging information.
type sources struct {
	data  *dwarf.Data
	units []*unit
}

// unit is one compilation. Its lines and scopes are read at the first address in it.
type unit struct {
	entry  *dwarf.Entry
	ranges ranges
	loaded bool
	files  []*dwarf.LineFile
	lines  []line
	scopes []scope // each before those inside it
}

type ranges [][2]uint64

func (r ranges) hold(address uint64) bool {
	return slices.ContainsFunc(r, func(bounds [2]uint64) bool { return bounds[0] <= address && address < bounds[1] })
}

type line struct {
	low, high uint64
	file      *dwarf.LineFile
	number    int
}

// scope is a function, or one call of a function that was inlined.
type scope struct {
	entry  *dwarf.Entry
	ranges ranges
}

func newSources(data *dwarf.Data) *sources {
	s := &sources{data: data}
	for reader := data.Reader(); ; reader.SkipChildren() {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return s
		}
		if covered, _ := data.Ranges(entry); len(covered) > 0 {
			s.units = append(s.units, &unit{entry: entry, ranges: covered})
		}
	}
}

func (s *sources) find(address uint64) Place {
	index := slices.IndexFunc(s.units, func(u *unit) bool { return u.ranges.hold(address) })
	if index < 0 {
		return Place{}
	}
	u := s.units[index]
	if !u.loaded {
		u.loaded = true
		u.readLines(s.data)
		u.readScopes(s.data)
	}
	if index = slices.IndexFunc(u.lines, func(l line) bool { return l.low <= address && address < l.high }); index < 0 {
		return Place{}
	}
	place := Place{File: u.path(u.lines[index].file), Line: u.lines[index].number}
	for _, inner := range slices.Backward(u.scopes) {
		if !inner.ranges.hold(address) {
			continue
		}
		file, _ := inner.entry.Val(dwarf.AttrCallFile).(int64)
		number, inlined := inner.entry.Val(dwarf.AttrCallLine).(int64)
		if !inlined || !ownFile.MatchString(place.File) || uint64(file) >= uint64(len(u.files)) {
			place.Function = s.name(inner.entry)
			break
		}
		place = Place{File: u.path(u.files[file]), Line: int(number)}
	}
	return place
}

// readLines does without LineReader.SeekPC, which misses addresses when sections are out of order, as main's is.
func (u *unit) readLines(data *dwarf.Data) {
	reader, err := data.LineReader(u.entry)
	if reader == nil || err != nil {
		return
	}
	var row dwarf.LineEntry
	for last := (dwarf.LineEntry{EndSequence: true}); reader.Next(&row) == nil; last = row {
		if !last.EndSequence && last.Address < row.Address {
			u.lines = append(u.lines, line{last.Address, row.Address, last.File, last.Line})
		}
	}
	u.files = reader.Files()
}

func (u *unit) readScopes(data *dwarf.Data) {
	reader := data.Reader()
	reader.Seek(u.entry.Offset)
	for depth := 0; ; {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			if covered, _ := data.Ranges(entry); len(covered) > 0 {
				u.scopes = append(u.scopes, scope{entry, covered})
			}
		}
		if entry.Children {
			depth++
		} else if entry.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			return
		}
	}
}

func (u *unit) path(file *dwarf.LineFile) string {
	if file == nil {
		return ""
	}
	if folder, _ := u.entry.Val(dwarf.AttrCompDir).(string); !filepath.IsAbs(file.Name) && filepath.IsAbs(folder) {
		return filepath.Join(folder, file.Name)
	}
	return file.Name
}

// name follows an inlined call or a method's definition to the declaration that has the name.
func (s *sources) name(entry *dwarf.Entry) string {
	const longestChain = 8
	for range longestChain {
		if name, found := entry.Val(dwarf.AttrName).(string); found {
			return name
		}
		offset, found := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !found {
			offset, found = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		reader := s.data.Reader()
		reader.Seek(offset)
		if entry, _ = reader.Next(); !found || entry == nil {
			break
		}
	}
	return ""
}
