package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"pmr/core/internal/words"
)

// stored is a file as the first release writes it. It must never be edited to make a test pass.
const stored = "testdata/version-1.json"

func storedText(t *testing.T) string {
	text, err := os.ReadFile(stored)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func storedProfile(t *testing.T) *Profile {
	p, err := Load(stored)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestVersion1Opens(t *testing.T) {
	p := storedProfile(t)
	want := Rank{
		Rank: 2, Host: "b", State: CutShort, Ending: "was killed by SIGKILL",
		Elapsed: 9900 * time.Millisecond, Communicating: 4500 * time.Millisecond,
		Calls: []Calls{
			{0, 999, 3900 * time.Millisecond, 15 * time.Microsecond, 8 * time.Millisecond, 7992},
			{3, 50000, 500 * time.Millisecond, 300, 40 * time.Millisecond, 50 << 20},
		},
		Unfinished: []Unfinished{{0, 100 * time.Millisecond}}, Sent: []Traffic{{0, "tcp", 50999, 52436792}},
		PausesSuffered: 3, Unlisted: 2,
	}
	if !reflect.DeepEqual(p.Ranks[2], want) {
		t.Errorf("rank 2 is %+v", p.Ranks[2])
	}
	// While Write makes version 1, this shows that no field of the file is lost or renamed.
	var again strings.Builder
	if err := p.Write(&again); err != nil || again.String() != storedText(t) {
		t.Errorf("written again, it is %s (%v)", &again, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := storedText(t)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &fields)
	sorted, _ := json.MarshalIndent(fields, "", "  ")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, saved := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":        wide,
		"sorted keys":   "\n" + string(sorted),
		"later's field": strings.Replace(text, `"state"`, `"joules":[1],"state"`, 1),
	} {
		if p, err := Read(strings.NewReader(saved)); err != nil || !reflect.DeepEqual(p, storedProfile(t)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	text := storedText(t)
	with := func(old, new string) string { return strings.Replace(text, old, new, 1) }
	for _, test := range [][2]string{
		{"", "it is empty"},
		{"\x7fELF\x02", "it is not a profile"},
		{"@ mpiP\n@ Command : ./a.out", "it is not a profile"},
		{"\x1f\x8b\x08", "gunzip"},
		{"\n\x20\x0a\x03pmr run", "looks like a trace"},
		{`{\rtf1`, "it is not JSON"},
		{`{"traceEvents":[],"version":"2"}`, "it is JSON, but not a profile"},
		{`{"ranks":{"all":3},"started":7,"version":2,"format":"pmr-profile"}`, "version 2, and this pmr reads up to 1"},
		{with(`"version":1`, `"version":"1"`), "no version number"},
		{`{"format":"pmr-profile","version":1}`, "it lists no ranks"},
		{text + text, "more follows"},
		{with(`"rank":1,`, `"rank":1,,`), "at byte 1"},
		{with(`"rank":1,`, `"rank":2,`), "rank 2 is listed where rank 1 belongs"},
		{with(`"count":999`, `"count":-1`), "ranks.calls.count cannot be this number -1"},
		{with(`"count":999`, `"count":0`), "rank 2 lists site 0 with no calls"},
		{with(`"site":3`, `"site":0`), "rank 2 lists site 0 twice"},
		{with(`"site":3`, `"site":5`), "rank 2 names site 5, but the file lists 5"},
		{with(`"to":2`, `"to":4`), "rank 0 names rank 4 as a peer, but the job has 4"},
		{with(`"to":2,"provider":"tcp"`, `"to":1,"provider":"shm"`), `to rank 1 by "shm" twice`},
		{with(`"peer":-1`, `"peer":-2`), "names rank -2 as a peer"},
		{with(`"min_ns":300`, `"min_ns":-300`), "rank 2 has a negative time"},
		{with(`"missing"`, `"\u001b[2J"`), `rank 3 has the unknown state "\x1b[2J"`},
		{with(`"call":"send",`, ``), "site 3 has no call"},
		{with(`2026-03-01T`, `yesterday`), "it is damaged"},
	} {
		if _, err := Read(strings.NewReader(test[0])); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("want %q, got %v", test[1], err)
		}
	}
	if _, err := Load("testdata/none"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "testdata/none") {
		t.Error(err)
	}
}

func TestEveryTruncationIsCalledOne(t *testing.T) {
	text := strings.TrimSpace(storedText(t))
	for length := 1; length < len(text); length++ {
		if _, err := Read(strings.NewReader(text[:length])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d bytes: %v", length, err)
		}
	}
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) { clear(buffer); return len(buffer), nil }

func TestEndlessForeignFileIsRefused(t *testing.T) {
	if _, err := Read(zeros{}); err == nil {
		t.Fatal("it was read")
	}
}

func TestDamagedFileIsRefusedOrReported(t *testing.T) {
	text := storedText(t)
	pieces := rapid.OneOf(rapid.SampledFrom([]string{"", "0", "-", "9", "999999999", "null", "[]", "{}", `"`, ","}), rapid.StringN(0, 2, -1))
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(text)-4).Draw(t, "at")
		damaged := text[:at] + pieces.Draw(t, "new") + text[at+rapid.IntRange(0, 3).Draw(t, "lost"):]
		if p, err := Read(strings.NewReader(damaged)); err == nil {
			checkShown(t, p)
		} else if message := err.Error(); message != words.Plain(message) || !strings.Contains(message, ";") {
			t.Fatalf("%q is not a plain line with a remedy", message)
		}
	})
}

func TestAnyProfileIsWrittenReadAndShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProfile(t)
		var file bytes.Buffer
		if err := p.Write(&file); err != nil {
			t.Fatal(err)
		}
		if read, err := Read(&file); err != nil || !reflect.DeepEqual(read, p) {
			t.Fatalf("read %+v, %v", read, err)
		}
		checkShown(t, p)
	})
}

// drawProfile makes one that passes Check, with figures of any size and no sense.
func drawProfile(t *rapid.T) *Profile {
	text := func() string { return rapid.OneOf(rapid.String(), rapid.Just(hostile)).Draw(t, "text") }
	span := func() time.Duration { return time.Duration(rapid.Int64Min(0).Draw(t, "time")) }
	count := func() uint64 { return rapid.Uint64().Draw(t, "count") }
	below := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "index") }
	p := &Profile{Command: []string{text()}, Failure: text(), Ranks: make([]Rank, 1+below(4))}
	for range 1 + below(3) {
		p.Sites = append(p.Sites, Site{"x" + text(), text(), below(3), text(), text(), count()})
	}
	for number := range p.Ranks {
		r := Rank{Rank: number, Host: text(), State: []State{Finished, CutShort, Missing}[below(3)], Ending: text(),
			Elapsed: span(), Communicating: span(), PausesSuffered: count(), Unlisted: count()}
		for site := range below(len(p.Sites) + 1) {
			r.Calls = append(r.Calls, Calls{site, max(count(), 1), span(), span(), span(), count()})
			r.Windows = append(r.Windows, Window{site, text(), below(len(p.Ranks)+1) - 1, count(), count(), span(), span(), span(), span()})
		}
		for range below(2) {
			r.Unfinished = append(r.Unfinished, Unfinished{below(len(p.Sites)), span()})
		}
		for to := range below(len(p.Ranks) + 1) {
			r.Sent = append(r.Sent, Traffic{to, text(), count(), count()})
		}
		p.Ranks[number] = r
	}
	return p
}
