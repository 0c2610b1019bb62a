package report

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Text is the report for a terminal, with at most top rows in each table, or all of them for 0.
func (p *Profile) Text(top int) string {
	v := p.view(top)
	var out strings.Builder
	out.WriteString(v.title() + "\n" + v.overview() + "\n\n")
	if warnings := v.warnings(); len(warnings) > 0 {
		out.WriteString(strings.Join(warnings, "\n") + "\n\n")
	}
	out.WriteString(v.verdict() + "\n")
	for _, t := range v.tables() {
		out.WriteString("\n" + t.Title + "\n")
		if len(t.Rows) > 0 {
			t.writeText(&out)
		}
		if t.Note != "" {
			out.WriteString("  " + t.Note + "\n")
		}
	}
	return out.String()
}

func (t *table) writeText(out *strings.Builder) {
	var heading []cell
	for _, column := range t.Columns {
		heading = append(heading, cell{Text: column.Name})
	}
	rows, widths := append([][]cell{heading}, t.Rows...), make([]int, len(heading))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], textWidth(c.Text))
		}
	}
	for _, row := range rows {
		line := ""
		for i, c := range row {
			if padding := strings.Repeat(" ", widths[i]-textWidth(c.Text)); t.Columns[i].Number {
				line += "  " + padding + c.Text
			} else {
				line += "  " + c.Text + padding
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// textWidth counts a terminal's cells.
func textWidth(text string) (cells int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}
