package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pmr/core/internal/words"
)

// header comes first in a file, and keeps its meaning in every version.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type document struct {
	header
	Profile
}

// Write writes the profile as JSON, with a line for each site and each rank.
// It does not Check, since a flawed file is worth more than none after a long job.
func (p *Profile) Write(w io.Writer) error {
	opening := document{header{Format, Version}, *p}
	opening.Sites, opening.Ranks = nil, nil
	text, err := json.Marshal(opening)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = out.Write(bytes.TrimSuffix(text, []byte("}"))) // Flush has the first error
	if err := errors.Join(writeList(out, "sites", p.Sites), writeList(out, "ranks", p.Ranks)); err != nil {
		return err
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

func writeList[T any](out *bufio.Writer, name string, items []T) error {
	_, _ = fmt.Fprintf(out, ",\n%q:[", name)
	separator := "\n"
	for _, item := range items {
		text, err := json.Marshal(item)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%s%s", separator, text)
		separator = ",\n"
	}
	_, _ = out.WriteString("\n]")
	return nil
}

// Load reads and checks the profile in a file. Errors name the file; errors.Is finds fs.ErrNotExist and the like.
func Load(path string) (*Profile, error) {
	var profile *Profile
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		profile, err = Read(file)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the profile %s: %w", words.Plain(path), err)
	}
	return profile, nil
}

const remedy = "`pmr run --profile FILE` writes one"

// Read reads and checks a profile of this version or an earlier one.
func Read(r io.Reader) (*Profile, error) {
	in := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	start, err := in.Peek(in.Size())
	if err != nil && err != io.EOF {
		return nil, err
	}
	if err := judgeStart(start); err != nil {
		return nil, err
	}
	ours := bytes.Contains(start, []byte(`"`+Format+`"`))

	var text json.RawMessage
	decoder := json.NewDecoder(in)
	err = decoder.Decode(&text)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case err == io.ErrUnexpectedEOF && ours:
		return nil, errors.New("it is truncated; copy it again, or see whether the disk was full")
	case err == io.ErrUnexpectedEOF || err == io.EOF:
		return nil, errors.New("it is truncated, or is not a profile; " + remedy)
	case malformed && ours:
		return nil, damaged(fmt.Errorf("at byte %d: %w", syntax.Offset, err))
	case malformed:
		return nil, errors.New("it is not JSON, so not a profile; " + remedy)
	case err != nil:
		return nil, err
	}
	profile, err := decode(text)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, damaged(errors.New("more follows the profile's end"))
	}
	return profile, nil
}

// judgeStart refuses most foreign files without reading on.
func judgeStart(start []byte) error {
	text := bytes.TrimSpace(start)
	switch {
	case len(start) == 0:
		return errors.New("it is empty; " + remedy + " when its job ends")
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return errors.New("it is compressed; unpack it with gunzip")
	case len(text) > 0 && text[0] != '{' && start[0] == '\n' && bytes.Contains(start, []byte("pmr")):
		return errors.New("it looks like a trace, which Perfetto opens; for a profile, " + remedy)
	case len(text) > 0 && text[0] != '{':
		return errors.New("it is not a profile; " + remedy)
	}
	return nil
}

func decode(text []byte) (*Profile, error) {
	// The header is read alone, since the rest of a foreign or newer file may have any shape.
	var head header
	err := json.Unmarshal(text, &head)
	switch {
	case head.Format != Format:
		return nil, errors.New("it is JSON, but not a profile of pmr's; " + remedy)
	case err != nil || head.Version < 1:
		return nil, damaged(errors.New("it has no version number"))
	case head.Version > Version:
		return nil, fmt.Errorf("its format has version %d, and this pmr reads up to %d; install a newer pmr", head.Version, Version)
	}
	var profile Profile
	err = json.Unmarshal(text, &profile)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be this %s", wrong.Field, wrong.Value)
	}
	if err == nil {
		err = profile.Check()
	}
	if err != nil {
		return nil, damaged(err)
	}
	return &profile, nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged: %s; copy it again, or profile the job again", words.Shorten(words.Plain(cause.Error()), 200))
}
