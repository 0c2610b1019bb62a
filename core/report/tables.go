package report

import (
	"fmt"
	"slices"
	"strconv"

	"pmr/core/internal/words"
)

// table is a part of a report. One without rows has only its note to show.
type table struct {
	Title   string
	Note    string
	Columns []column
	Rows    [][]cell
}

type column struct {
	Name   string
	Number bool // aligned to the right
}

type cell struct {
	Text   string
	Detail string // for a page to show on demand
	Code   bool   // a name from the program
}

func texts(names ...string) (columns []column) {
	for _, name := range names {
		columns = append(columns, column{Name: name})
	}
	return columns
}

func numbers(names ...string) (columns []column) {
	for _, name := range names {
		columns = append(columns, column{Name: name, Number: true})
	}
	return columns
}

func cells(texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, cell{Text: text})
	}
	return row
}

func (t *table) add(parts ...[]cell) { t.Rows = append(t.Rows, slices.Concat(parts...)) }

// explainRows replaces the note of an empty table, if this one has rows.
func (t *table) explainRows(note string) {
	if len(t.Rows) > 0 {
		t.Note = note
	}
}

// cut says in the title which of how many rows are shown, if not all.
func (t *table) cut(all int, which string) {
	if len(t.Rows) < all {
		t.Title += fmt.Sprintf(" (%s of %s, %s)", words.Count(uint64(len(t.Rows))), words.Count(uint64(all)), which)
	}
}

func (v *view) tables() []table {
	return slices.DeleteFunc([]table{
		v.siteTable(), v.spreadTable(), v.rankTable(), v.windowTable(), v.providerTable(), v.pairTable(), v.pauseTable(),
	}, func(t table) bool { return len(t.Rows) == 0 && t.Note == "" })
}

func (v *view) placeCell(site Site) []cell {
	detail := site.Place()
	if site.Function != "" {
		detail += ", in " + site.Function
	}
	return []cell{{Text: v.paths.place(site), Detail: words.Shorten(words.Plain(detail), 1000), Code: true}}
}

func (v *view) siteTable() table {
	t := table{Title: "Call sites", Note: "No calls were recorded."}
	t.Columns = slices.Concat(texts("site", "call"), numbers("time", "share", "count", "min", "mean", "max", "bytes"))
	for _, s := range first(v.Sites, v.top) {
		t.add(v.placeCell(s.Site), cells(name(s.Call), words.Time(s.Total), words.Percent(s.Share), words.Count(s.Count),
			words.Time(s.Min), words.Time(s.Mean), words.Time(s.Max), words.Bytes(s.Bytes)))
	}
	t.explainRows("Time is summed over the ranks, and share is of their whole run. Min, mean and max are of one call.")
	t.cut(len(v.Sites), "by time")
	return t
}

func (v *view) spreadTable() table {
	t := table{Title: "Spread over ranks"}
	if len(v.Ranks) == 1 {
		return t
	}
	t.Columns = slices.Concat(texts("site", "call"), numbers("ranks", "least", "on rank", "mean", "most", "on rank"))
	for _, s := range first(v.Sites, v.top) {
		t.add(v.placeCell(s.Site), cells(name(s.Call), strconv.Itoa(s.Spread.Ranks), words.Time(s.Spread.Least),
			strconv.Itoa(s.Spread.LeastRank), words.Time(s.Spread.Mean), words.Time(s.Spread.Most), strconv.Itoa(s.Spread.MostRank)))
	}
	t.explainRows("Each rank's time at the site. Where ranks meet, the one that comes last spends least.")
	return t
}

func (v *view) rankTable() table {
	t := table{Title: "Ranks"}
	t.Columns = slices.Concat(numbers("rank"), texts("host"),
		numbers("elapsed", "computing", "communicating", "share", "sent"), texts(""))
	ranks := slices.DeleteFunc(slices.Clone(v.Ranks), func(r RankSummary) bool { return r.State == Missing })
	all := len(ranks)
	if v.top > 0 && all > v.top {
		ranks = falling(ranks, func(r RankSummary) float64 { return r.Computing })
		ranks = slices.Concat(ranks[:(v.top+1)/2], ranks[all-v.top/2:])
	}
	for _, r := range ranks {
		remark := ""
		if slices.Contains(v.SlowRanks, r.Rank) {
			remark = "slow"
		} else if r.State == CutShort {
			remark = "cut short"
		}
		t.add(cells(strconv.Itoa(r.Rank), name(r.Host), words.Time(r.Elapsed), words.Time(r.Computing),
			words.Time(r.Communicating), words.Percent(r.Share), words.Bytes(r.Sent), remark))
	}
	t.cut(all, "those that compute most and least")
	return t
}

func (v *view) windowTable() table {
	t := table{Title: "Windows"}
	t.Columns = slices.Concat(texts("made at", "kind"), numbers("ranks", "transfers", "bytes", "init", "post", "wait", "copying"))
	for _, w := range first(v.Windows, v.top) {
		t.add(v.placeCell(w.Site), cells(name(w.Kind), strconv.Itoa(w.Ranks), words.Count(w.Transfers), words.Bytes(w.Bytes),
			words.Time(w.Init), words.Time(w.Post), words.Time(w.Wait), words.Time(w.Copy)))
	}
	t.explainRows("Times are summed over the ranks. Copying happens within the calls, and is not extra.")
	t.cut(len(v.Windows), "by time")
	return t
}

func (v *view) providerTable() table {
	t := table{Title: "Traffic by provider", Columns: slices.Concat(texts("provider"), numbers("pairs", "messages", "bytes"))}
	for _, p := range first(v.Providers, v.top) {
		t.add(cells(name(p.Provider), words.Count(uint64(p.Pairs)), words.Count(p.Messages), words.Bytes(p.Bytes)))
	}
	t.cut(len(v.Providers), "by bytes")
	return t
}

func (v *view) pairTable() table {
	t := table{Title: "Traffic between ranks"}
	t.Columns = slices.Concat(numbers("from", "to"), texts("provider"), numbers("messages", "bytes"))
	for _, p := range first(v.Traffic, v.top) {
		t.add(cells(strconv.Itoa(p.From), strconv.Itoa(p.To), name(p.Provider), words.Count(p.Messages), words.Bytes(p.Bytes)))
	}
	t.cut(len(v.Traffic), "by bytes")
	return t
}

func (v *view) pauseTable() table {
	t := table{Title: "Flow-control pauses", Note: "No sender was paused.", Columns: numbers("rank", "was paused", "paused others")}
	ranks := slices.DeleteFunc(slices.Clone(v.Ranks), func(r RankSummary) bool { return r.PausesSuffered|r.PausesImposed == 0 })
	for _, r := range first(falling(ranks, func(r RankSummary) uint64 { return max(r.PausesSuffered, r.PausesImposed) }), v.top) {
		t.add(cells(strconv.Itoa(r.Rank), words.Count(r.PausesSuffered), words.Count(r.PausesImposed)))
	}
	t.explainRows("A rank pauses senders while its pool of messages that await a receive is full.")
	t.cut(len(ranks), "by pauses")
	return t
}
