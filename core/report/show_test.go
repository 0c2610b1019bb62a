package report

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

const hostile = "</title></style><script>alert(1)</script>\" onload='x' &amp; {{.}} \x1b]0;x\a\r\n\u202e\u009b"

type failer interface{ Fatalf(string, ...any) }

// checkShown holds for every profile: the text has no control character, and the markup is only ours.
func checkShown(t failer, p *Profile) {
	if text := p.Text(2); strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Fatalf("a terminal would obey %q", text)
	}
	if _, err := json.Marshal(p.Summarize()); err != nil {
		t.Fatalf("%v", err)
	}
	elements := strings.Fields("div p style svg path title text table thead tbody tr th td")
	attributes := strings.Fields("class role aria-level aria-label viewBox shape-rendering d fill x y text-anchor transform title")
	for decoder := xml.NewDecoder(strings.NewReader(p.Fragment(2))); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			return
		} else if err != nil {
			t.Fatalf("%v", err)
		}
		element, isElement := token.(xml.StartElement)
		if isElement && !slices.Contains(elements, element.Name.Local) {
			t.Fatalf("the page has a %s", element.Name.Local)
		}
		for _, a := range element.Attr {
			if !slices.Contains(attributes, a.Name.Local) || a.Name.Local != "title" && regexp.MustCompile("NaN|Inf").MatchString(a.Value) {
				t.Fatalf("the page has %v", a)
			}
		}
	}
}

func TestTextOfAStoredProfile(t *testing.T) {
	text := regexp.MustCompile(" +").ReplaceAllString(storedProfile(t).Text(DefaultTop), " ")
	for _, line := range []string{
		"./solver --title 'heat flow'",
		"4 ranks on 3 hosts, 10.0 s profiled, 31.8% of it communicating; started 2026-03-01 09:30:00 UTC",
		"The job failed: rank 2 on b was killed by SIGKILL",
		"Rank 2 was killed by SIGKILL, in allreduce at solver.f90:41. Its figures reach up to then.",
		"Rank 3 was lost with its host. It has no figures.",
		"The profiler's tables were full, so the call sites leave out 2 calls.",
		"The others wait for rank 1 on host a, mostly in allreduce at solver.f90:41. It holds them up for 4.10 s, 41% of the run. " +
			"In that call they spend 4.00 s each, against its 100 ms.",
		" solver.f90:41 allreduce 8.10 s 27.1% 2,999 700 ns 2.67 ms 9.00 ms 23.4 KiB",
		" libio.so+0x1234 send 500 ms 1.7% 50,000 300 ns 10.0 µs 40.0 ms 50 MiB",
		" solver.f90:41 allreduce 3 100 ms 1 2.70 s 4.00 s 0",
		" 1 a 10.0 s 9.60 s 400 ms 4.0% 3.91 MiB slow",
		" halo/setup.f90:12 send 2 2,000 7.81 MiB 50.0 µs 1.50 ms 100 ms 900 µs",
		" tcp 2 51,999 50.0 MiB",
		" 2 0 tcp 50,999 50.0 MiB",
		" 2 3 0",
	} {
		if !slices.Contains(strings.Split(text, "\n"), line) {
			t.Errorf("no line %q", line)
		}
	}
	if text := storedProfile(t).Text(1); !strings.Contains(text, "Call sites (1 of 3, by time)") || strings.Contains(text, "libio") {
		t.Errorf("with one row: %s", text)
	}
}

func TestNamesStayText(t *testing.T) {
	p := storedProfile(t)
	p.Command[0], p.Sites[0].File = hostile, "a<b>&\x1b[31m\n.py"
	checkShown(t, p)
	if want := `a<b>&\x1b[31m\n.py:41`; !strings.Contains(p.Text(0), want) || !strings.Contains(p.Verdict(), want) {
		t.Error(p.Text(0))
	}
	if page := p.Page(0); !strings.Contains(page, `>a&lt;b&gt;&amp;\x1b[31m\n.py:41<`) || strings.Contains(page, "<script") {
		t.Error(page)
	}
}

func TestFragmentStylesOnlyItself(t *testing.T) {
	_, style, _ := strings.Cut(storedProfile(t).Fragment(0), "<style>")
	style, _, _ = strings.Cut(style, "</style>")
	for rule := range strings.SplitSeq(strings.Trim(style, "}\n"), "}") {
		selectors, _, _ := strings.Cut(rule, "{")
		for selector := range strings.SplitSeq(selectors, ",") {
			if !strings.HasPrefix(strings.TrimSpace(selector), ".pmr-report") || strings.ContainsAny(selector, "+~") {
				t.Errorf("%q reaches outside", selector)
			}
		}
	}
}

func TestLargeJobGivesASmallPageThatShowsItsSlowRank(t *testing.T) {
	ranks := slices.Repeat([]spent{{6, 4}}, 5000)
	ranks[1234] = spent{10, 0}
	p := job(ranks...)
	for rank := range p.Ranks {
		p.Ranks[rank].Sent = []Traffic{{(rank + 1) % 5000, "shm", 1, 4096}}
	}
	page, text := p.Page(DefaultTop), p.Text(DefaultTop)
	if len(page) > 100<<10 || strings.Count(text, "\n") > 60 {
		t.Errorf("the page has %d bytes, and the text is %s", len(page), text)
	}
	for _, want := range []string{"<title>rank 1234\n10.0 s computing", slowColour + `">`, "Each cell stands for 40 by 40 ranks"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestHeatMapHasSendersInRows(t *testing.T) {
	p := job(spent{1, 0}, spent{1, 0})
	p.Ranks[1].Sent = []Traffic{{0, "shm", 1, 1024}, {0, "tcp", 2, 2048}}
	shapes := p.view(0).heatMap().Shapes
	want := shape{box(plotLeft, plotTop+plotHeight/2, plotHeight/2, plotHeight/2), "transparent",
		"rank 1 to rank 0\n1 KiB in 1 message by shm\n2 KiB in 2 messages by tcp"}
	darkest := shapes[len(heatColours)]
	if shapes[len(shapes)-1] != want || !strings.HasPrefix(darkest.Path, want.Path) || !strings.Contains(p.Page(0), ">3 KiB<") {
		t.Errorf("the shapes are %v", shapes)
	}
}

func TestCopiesOfALineAreOneSite(t *testing.T) {
	p := job(spent{1, 1})
	p.Sites = append(p.Sites, p.Sites[0])
	p.Sites[1].Address = 16
	p.Ranks[0].Calls = append(p.Ranks[0].Calls, Calls{Site: 1, Count: 3, Total: time.Second})
	if sites := p.Summarize().Sites; len(sites) != 1 || sites[0].Count != 4 || sites[0].Mean != 0.5 || sites[0].Spread.Ranks != 1 {
		t.Errorf("%+v", sites)
	}
}

func TestWidthOfText(t *testing.T) {
	if width := textWidth("解e\u0301"); width != 3 {
		t.Errorf("the width is %d", width)
	}
}
